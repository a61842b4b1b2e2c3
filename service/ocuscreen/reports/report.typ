// The one-page report. `pdf.py` gives it report.json and the pictures.
#let report = json("report.json")
#let (ink, quiet, rule, accent) = (rgb("#16232e"), rgb("#52616f"), rgb("#dde3e9"), rgb("#0b6b75"))
#let (tone, wash) = (
  refer: (rgb("#a11a1a"), rgb("#fde7e5")),
  retake: (rgb("#714d00"), rgb("#fdf1cc")),
  green: (rgb("#14632f"), rgb("#e3f4e8")),
).at(report.tone, default: (ink, rgb("#edf1f4")))

#set document(title: "Eye screening report", description: report.name)
#set text(font: report.fonts, size: 9pt, fill: ink, hyphenate: false, ligatures: false)
#set page(
  paper: "a4",
  margin: (x: 16mm, top: 16mm, bottom: 24mm),
  footer: text(7.5pt, quiet, report.footer),
)

// An id has no space to break at, and would run into the next column.
#let breakable(value) = {
  show regex("[!-~]{18,}"): it => it.text.clusters().map(box).join()
  value
}

#let eye(own) = {
  text(11pt, weight: "bold", own.title)
  for picture in own.pictures {
    let fit = if picture.is_scan { "stretch" } else { "contain" }
    let height = if own.pictures.len() > 1 or report.eyes.len() > 2 { 40mm } else { 62mm }
    let shown = image(picture.file, width: 100%, height: height, fit: fit, alt: own.title)
    block(above: 6pt, below: 6pt, fill: black, radius: 3pt, clip: true, shown)
  }
  if own.grade != "" { block(above: 8pt, strong[Clinician's grade: #own.grade]) }
  if own.rows.len() > 0 {
    set text(8pt)
    block(above: 6pt, table(
      columns: (1fr, auto, auto),
      inset: (x: 3pt, y: 4.5pt),
      stroke: (bottom: .5pt + rule, rest: none),
      table.header(..("Finding", "Automated result", "Clinician").map(text.with(fill: quiet))),
      ..own.rows.map(row => (row.finding, row.model, row.clinician).map(cell => {
        if row.stands_out { strong(cell) } else { cell }
      })).flatten(),
    ))
  }
  text(8pt, quiet, own.notes.map(note => note + ".").join(" ", default: ""))
}

#let body = {
  set align(left)
  grid(
    columns: (1fr, auto),
    align: bottom,
    text(17pt, accent, weight: "bold")[Eye screening report],
    text(11pt, weight: "bold")[#report.status],
  )
  block(above: 8pt, line(length: 100%, stroke: 1.2pt + accent))
  block(text(14pt, weight: "bold", report.name))
  grid(
    columns: (1fr, 1fr, 1fr),
    gutter: 10pt,
    ..report.facts.pairs().map(((label, value)) => [#text(7.5pt, quiet, label) \ #breakable(value)]),
  )
  block(width: 100%, above: 16pt, below: 16pt, inset: 11pt, fill: wash, stroke: (left: 3pt + tone), {
    text(14pt, tone, weight: "bold", report.headline)
    block(above: 9pt, list(..report.reasons))
  })
  grid(columns: (1fr, 1fr), gutter: 8mm, ..report.eyes.map(eye))
  if report.excluded != "" { block(text(8pt, quiet, report.excluded)) }
  if report.review.len() > 0 {
    block(width: 100%, above: 16pt, inset: 11pt, radius: 3pt, stroke: .7pt + rule, {
      strong(report.review.first())
      for said in report.review.slice(1) { parbreak(); said }
    })
  }
}

// A long report is set smaller, and never runs over.
#layout(page => {
  let whole = block(width: page.width, body)
  let factor = calc.min(1, .99 * page.height / measure(whole).height)
  place(top + center, scale(factor * 100%, origin: top, reflow: true, whole))
})
