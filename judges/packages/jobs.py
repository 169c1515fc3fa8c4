"""Runs the main job of one package, and prints its answer and the runtime as JSON.

Usage: python -m judges.packages.jobs PACKAGE
"""

import io
import json
import sys

import judges.no_telemetry  # noqa: F401

import numpy as np

SENTENCES = ["A man is playing a guitar.", "The ferry leaves at noon, and returns before dark."]


def writing(text, size):
    from PIL import Image, ImageDraw

    picture = Image.new("RGB", size, "white")
    ImageDraw.Draw(picture).text((12, 10), text, "black", font_size=32)
    return picture


def tones(rate, seconds=2):
    time = np.arange(rate * seconds) / rate
    return (0.4 * np.sin(2 * np.pi * np.where(time < 1, 220, 330) * time)).astype("f")


def magika():
    from magika import Magika

    found = [
        Magika().identify_bytes(text)
        for text in (b"import os\n\ndef main():\n    print(os.name)\n" * 4, b'{"a": [1, 2]}' * 3)
    ]
    return [[str(each.output.label), each.score] for each in found]


def nudenet():
    from nudenet import NudeDetector

    detector, picture = NudeDetector(), np.asarray(writing("ferry", (320, 320)))
    [scores] = detector.onnx_session.run(
        None, {detector.input_name: picture.transpose(2, 0, 1)[None] / np.float32(255)}
    )
    return [detector.detect(picture), scores[0, :4, ::100].tolist()]


def ddddocr():
    from ddddocr import DdddOcr

    file = io.BytesIO()
    writing("7k3w", (110, 56)).save(file, "PNG")
    return DdddOcr(show_ad=False).classification(file.getvalue())


def rapidocr():
    from rapidocr import RapidOCR

    found = RapidOCR(params={"Det.limit_side_len": 64})(np.asarray(writing("Last ferry 2130", (300, 64))))
    return [found.txts, found.scores]


def silero_vad():
    import torch
    from silero_vad import load_silero_vad

    return load_silero_vad(onnx=True).audio_forward(torch.from_numpy(tones(16000)), 16000).tolist()


def basic_pitch():
    import tempfile

    import soundfile
    from basic_pitch import FilenameSuffix, build_icassp_2022_model_path
    from basic_pitch.inference import predict

    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        soundfile.write(file.name, tones(22050), 22050)
        notes = predict(file.name, build_icassp_2022_model_path(FilenameSuffix.onnx))[2]
    return [[start, end, int(pitch)] for start, end, pitch, *_ in notes]


def openwakeword():
    from openwakeword import Model

    model = Model(vad_threshold=0.5)
    sound = (tones(16000) * 32767).astype(np.int16)
    scores = [model.predict(chunk) for chunk in sound.reshape(-1, 1280)]
    heard = [model.preprocessor.get_features(2).tolist(), np.array(model.vad.prediction_buffer).tolist()]
    return [heard, [{word: float(score) for word, score in each.items()} for each in scores]]


def piper():
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig

    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", name + end) for end in ("", ".json")))
    [chunk] = voice.synthesize(SENTENCES[0], SynthesisConfig(noise_scale=0, noise_w_scale=0))
    return [len(chunk.audio_float_array), chunk.audio_float_array[::500].tolist()]


def fastembed():
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    source = ModelSource(hf="Xenova/all-MiniLM-L6-v2")
    TextEmbedding.add_custom_model("minilm", PoolingType.MEAN, True, source, dim=384)
    return [vector.tolist() for vector in TextEmbedding("minilm").embed(SENTENCES)]


def optimum():
    from optimum.onnxruntime import ORTModelForFeatureExtraction
    from transformers import AutoTokenizer

    name = "Xenova/all-MiniLM-L6-v2"
    tokens = AutoTokenizer.from_pretrained(name)(SENTENCES, padding=True, return_tensors="pt")
    models = [
        ORTModelForFeatureExtraction.from_pretrained(
            name, subfolder="onnx", file_name="model.onnx", use_io_binding=binds
        )
        for binds in (False, True)
    ]
    return [model(**tokens).last_hidden_state[:, 0].tolist() for model in models]


def sentence_transformers():
    from sentence_transformers import SentenceTransformer

    options = {"backend": "onnx", "model_kwargs": {"file_name": "onnx/model.onnx"}}
    return SentenceTransformer("Xenova/all-MiniLM-L6-v2", **options).encode(SENTENCES).tolist()


JOBS = [
    magika,
    nudenet,
    ddddocr,
    rapidocr,
    silero_vad,
    basic_pitch,
    openwakeword,
    piper,
    fastembed,
    optimum,
    sentence_transformers,
]

if __name__ == "__main__":
    answer = {job.__name__: job for job in JOBS}[sys.argv[1]]()
    print(json.dumps({"answer": answer, "runtime": sys.modules["onnxruntime"].get_build_info()}))
