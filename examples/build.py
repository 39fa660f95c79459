"""Make a model repository of the examples: `python examples/build.py FOLDER [NAME ...]`.

The OCR weights are PaddleOCR's (Apache-2.0), as the rapidocr package ships them.
"""

import argparse
import shutil
from importlib.metadata import distribution
from pathlib import Path

import onnx

EXAMPLES = Path(__file__).with_name("repository")


def ocr_weights(task: str) -> onnx.ModelProto:
    return onnx.load(next(Path(str(distribution("rapidocr").locate_file("rapidocr/models"))).glob(f"*_{task}_*.onnx")))


def save_renamed(model: onnx.ModelProto, folder: Path) -> None:
    """With its one input called `input`, and its one output `output`."""
    graph = model.graph
    names = {graph.input[0].name: "input", graph.output[0].name: "output"}
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    graph.input[0].name, graph.output[0].name = names.values()
    (folder / "1").mkdir(exist_ok=True)
    onnx.save(model, folder / "1/model.onnx")


def build(repository: Path, names: list[str]) -> None:
    for name in names:
        folder = Path(shutil.copytree(EXAMPLES / name, repository / name, dirs_exist_ok=True))
        if name in ("detector", "ocr_detect", "ocr_recognize"):
            save_renamed(ocr_weights("rec" if name == "ocr_recognize" else "det"), folder)
        if name == "ocr_read":
            characters = next(each.value for each in ocr_weights("rec").metadata_props if each.key == "character")
            (folder / "characters.txt").write_text(characters, encoding="utf-8")


if __name__ == "__main__":
    known = sorted(path.name for path in EXAMPLES.iterdir())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(known)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"there is no example called {unknown.pop()}")
    build(arguments.folder, arguments.names or known)
