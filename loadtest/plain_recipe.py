"""The usual tutorial server, as a peer: Flask, gevent, `quantize_dynamic`, and one `generate` a request."""

import os

import torch
from flask import Flask, request
from transformers import AutoModelForSeq2SeqLM

from loadtest.reference import Prompter

app = Flask(__name__)
prompter = Prompter(os.environ["PEER_MODEL"])
model = AutoModelForSeq2SeqLM.from_pretrained(os.environ["PEER_MODEL"]).eval()
model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, dtype=torch.qint8, inplace=True)
print("loaded", flush=True)


@app.get("/health/ready")
def ready() -> dict[str, bool]:
    return {"ready": True}


@app.post("/translate")
def translate() -> dict[str, str]:
    body = request.get_json()
    return {"translated": prompter.generate(model, [body["src_text"]], body["src_lang"], body["tgt_lang"])[0]}
