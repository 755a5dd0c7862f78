"""Which files make up a sentence model, in the layout that sentence-transformers writes."""

import hashlib
import posixpath
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from labelwise.errors import InputError, quoted
from labelwise.features.sentences.external import weight_files
from labelwise.features.sentences.settings import Settings, read_json, unsupported, unusable

GRAPHS = ("onnx/model.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
TOKENIZER_SETTINGS = "tokenizer_config.json"
SETTINGS = "config.json"
MODEL_SETTINGS = "config_sentence_transformers.json"
TEXT_SETTINGS = tuple(
    f"sentence_{family}_config.json"
    for family in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
)
DENSE_WEIGHTS = "model.safetensors"
MODULES = "modules.json"
USUAL_POOLING = "1_Pooling"
_KINDS = ("Transformer", "Pooling", "Dense", "Normalize", "Dropout")


class Module(NamedTuple):
    """One step of a sentence model, such as "Pooling", and the subfolder of its files."""

    kind: str
    folder: str


@dataclass(frozen=True)
class ModelFolder:
    """A sentence model on disk. Names of files are relative to `root`, with forward slashes."""

    root: Path
    transformer: str
    """The subfolder of the graph and the tokenizer; usually "", the root itself."""
    modules: tuple[Module, ...]
    """What follows the transformer, in order."""

    @classmethod
    def read(cls, root: Path) -> "ModelFolder":
        """The folder as its modules.json describes it. Without one, it is a transformer followed by pooling."""
        path = root / MODULES
        if not path.is_file():
            return cls(root, "", (Module("Pooling", USUAL_POOLING),))
        entries = read_json(path)
        if not isinstance(entries, list) or not entries:
            raise unusable(path, "it should hold a list of modules")
        modules = [_module(Settings(path, entry)) for entry in entries]
        modules = [module for module in modules if module.kind != "Dropout"]  # It acts only in training.
        kinds = [module.kind for module in modules]
        starts_as_usual = kinds[:2] in (["Transformer"], ["Transformer", "Pooling"])
        if not starts_as_usual or any(kind not in ("Dense", "Normalize") for kind in kinds[2:]):
            raise unsupported(path, f"lists its modules in the order {', '.join(kinds)}")
        return cls(root, modules[0].folder, tuple(modules[1:]))

    def find(self, *names: str) -> Path:
        """The first of the transformer's files `names` that exists, or else where the first would be."""
        paths = [self.root / name for name in self._places(*names)]
        return next((path for path in paths if path.is_file()), paths[0])

    def wanted(self) -> list[str]:
        """The name of every file, but the graph and its weights, that can shape the vectors. Some need not exist."""
        names = [MODULES, MODEL_SETTINGS, *self._places(TOKENIZER, TOKENIZER_SETTINGS, SETTINGS, *TEXT_SETTINGS)]
        for module in self.modules:
            names.append(posixpath.join(module.folder, SETTINGS))
            if module.kind == "Dense":
                names.append(posixpath.join(module.folder, DENSE_WEIGHTS))
        return names

    def graph_places(self) -> list[str]:
        """The names that the ONNX graph may have, the preferred one first."""
        return self._places(*GRAPHS)

    def weights(self) -> list[str]:
        """The files that the graph keeps its weights in."""
        graph = self.find(*GRAPHS)
        beside = graph.parent.relative_to(self.root).as_posix()
        return [posixpath.normpath(f"{beside}/{_inside(name, graph)}") for name in weight_files(graph)]

    def files(self) -> list[Path]:
        """Every existing file that shapes the vectors. The graph, its weights and the tokenizer must be there."""
        graph = self.find(*GRAPHS)
        if not graph.is_file() or not self.find(TOKENIZER).is_file():
            raise no_model(self.root)
        weights = [self.root / name for name in self.weights()]
        for path in weights:
            if not path.is_file():
                raise unusable(graph, f"its weights are in {path}, which is missing")
        described = [self.root / name for name in self.wanted()]
        return [graph, *weights, *(path for path in described if path.is_file())]

    def digest(self) -> str:
        """One hash of the names and contents of all the files that shape the vectors."""
        lines = [f"{file_digest(path)} {path.relative_to(self.root).as_posix()}\n" for path in self.files()]
        return hashlib.sha256("".join(sorted(lines)).encode()).hexdigest()

    def _places(self, *names: str) -> list[str]:
        """Where the transformer's files of these names may be: in its subfolder first, and then at the root."""
        folders = [self.transformer, ""] if self.transformer else [""]
        return [posixpath.join(folder, name) for folder in folders for name in names]


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise unusable(path, error.strerror) from None


def no_model(root: Path) -> InputError:
    """The error for a folder that lacks the graph or the tokenizer."""
    return InputError(
        f"--embed: {root} needs {TOKENIZER} and one of {' or '.join(GRAPHS)}. "
        "Choose a model in ONNX form, such as Xenova/all-MiniLM-L6-v2."
    )


def _module(entry: Settings) -> Module:
    """The module that an entry of modules.json describes."""
    name = entry.get("type", str) or ""
    kind = name.rpartition(".")[2]
    if not name.startswith("sentence_transformers.") or kind not in _KINDS:
        raise unsupported(entry.path, f"lists the module {quoted(name, 200)}")
    return Module(kind, _inside(entry.get("path", str) or "", entry.path))


def _inside(name: str, named_by: Path) -> str:
    """The relative path `name`, with forward slashes. If it leaves the folder, the file `named_by` is refused."""
    path = PureWindowsPath(name)  # It reads both kinds of slash.
    if path.anchor or ".." in path.parts:
        raise unsupported(named_by, f"points outside its folder, to {quoted(name, 200)}")
    return "/".join(path.parts)
