"""The same weights behind LitServe: batched requests, a full decode, and float32 throughout.

Three things favour it: it stores nothing, the head's 50 passes stay one product, and a batch's
pictures go through the networks singly, which on a CPU is no slower.
"""

import sys
from dataclasses import replace

import cv2
import litserve
import numpy as np
from PIL import Image

from demo.peers import LOOPBACK
from ocuscreen.evaluation.scoring import installed_gate
from ocuscreen.imaging.picture import Picture
from ocuscreen.inference.bundle import read_bundle
from ocuscreen.inference.fundus import FundusDescription
from ocuscreen.inference.gpu.fp16 import in_float
from ocuscreen.inference.runtime import Networks, cores
from ocuscreen.metrics import Metrics
from ocuscreen.screening.fundus.pipeline import image_result
from ocuscreen.screening.fundus.reader import FundusReader


class Screening(litserve.LitAPI):
    def setup(self, device):
        cv2.setNumThreads(1)
        bundle = read_bundle(FundusDescription)
        graphs = {f"{name}.onnx": in_float(graph) for name, graph in bundle.graphs.items()}
        networks = Networks(replace(bundle, files=graphs), "cpu")
        self.description = bundle.description
        self.read = FundusReader(networks, self.description, installed_gate("cpu"), Metrics())

    def decode_request(self, request):
        image = Image.open(request["images"].file).convert("RGB")
        return Picture(np.asarray(image), *image.size)

    def batch(self, inputs):
        return list(inputs)

    def predict(self, pictures):
        return [self.read(picture) for picture in pictures]

    def encode_response(self, reading):
        return image_result("x", reading, self.description).model_dump(mode="json")


if __name__ == "__main__":
    # Its docs advise a worker for each core of a CPU.
    api = Screening(max_batch_size=4, batch_timeout=0.01, api_path="/v1/screen")
    server = litserve.LitServer(api, accelerator="cpu", workers_per_device=cores(), timeout=False)
    server.run(LOOPBACK, int(sys.argv[1]), log_level="error", generate_client_file=False)
