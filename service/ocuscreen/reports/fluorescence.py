"""CAD-EYE's simulated fluorescence, captioned so that no one takes it for an angiogram."""

from PIL import Image, ImageDraw, ImageFont

from ocuscreen.imaging.enhance import simulated_fluorescence
from ocuscreen.imaging.geometry import cut, field_of_view
from ocuscreen.imaging.picture import Picture

SIDE_PX, BANNER_PX = 768, 68


def draw_fluorescence(picture: Picture) -> Image.Image:
    view = simulated_fluorescence(cut(picture.pixels, field_of_view(picture.pixels), SIDE_PX))
    canvas = Image.new("RGB", (SIDE_PX, BANNER_PX + SIDE_PX), "#f2cc30")
    canvas.paste(Image.fromarray(view), (0, BANNER_PX))
    draw = ImageDraw.Draw(canvas)
    draw.text(
        (14, 8), "SIMULATED fluorescence: not an angiogram", "black", ImageFont.load_default(24)
    )
    caption = "A colour photograph with its green doubled and its blue removed. No dye was given."
    draw.text((14, 40), caption, "black", ImageFont.load_default(16))
    return canvas
