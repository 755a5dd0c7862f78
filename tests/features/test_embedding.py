"""Sentence models, on tiny ones that are built here. A token's state is the sum of its word's and its position's."""

import fnmatch
import hashlib
import json
import math
import pickle
import shutil

import numpy as np
import pytest

import labelwise as lw
from labelwise.errors import InputError, ModelFileError
from labelwise.features.embedding import Embedder
from labelwise.store.codec import Unpacker

pytest.importorskip("onnxruntime")
pytest.importorskip("tokenizers")

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "red", "green", "blue", "Red", "query", "about"]
WIDTH, N_POSITIONS = 4, 3000
WORD_STATES = np.random.default_rng(0).normal(size=(len(WORDS), WIDTH)).astype(np.float32)
POSITION_STATES = np.random.default_rng(1).normal(size=(N_POSITIONS, WIDTH)).astype(np.float32)
TEXTS = ["red", "green blue Red a red", "blue blue green"]
LONG = " ".join(np.random.default_rng(2).choice(WORDS[4:], 600))
FLOAT, INT32, INT64 = 1, 6, 7
"""ONNX's numbers for these types."""


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """A protocol buffer from pairs of a field's number and its value."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        else:
            content = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(content)) + content
    return encoded


def tensor(name, values, location=None):
    fields = [*((1, size) for size in values.shape), (2, FLOAT), (8, name)]
    if location is None:
        return message(*fields, (9, values.tobytes()))
    return message(*fields, (13, message((1, "location"), (2, location))), (14, 1))


def slot(name, kind, shape=None):
    sizes = [(1, message((1 if isinstance(size, int) else 2, size))) for size in shape or ()]
    declared = [(2, message(*sizes))] if shape else []
    return message((1, name), (2, message((1, message((1, kind), *declared)))))


def node(operator, inputs, output, *attributes):
    return message(*((1, name) for name in inputs), (2, output), (4, operator), *((5, each) for each in attributes))


def graph(
    inputs=("input_ids", "attention_mask"),
    outputs=(("last_hidden_state", "states"),),
    kind=INT64,
    shape=("texts", "tokens"),
    location=None,
):
    """Each output is a name and what it holds: the states, their negatives, or their maximum over the tokens."""
    nodes = [node("Gather", ["words", "input_ids"], "by_word")]
    tensors = [tensor("words", WORD_STATES, location)]
    if "position_ids" in inputs:
        tensors.append(tensor("positions", POSITION_STATES))
        nodes.append(node("Gather", ["positions", "position_ids"], "by_position"))
        nodes.append(node("Add", ["by_word", "by_position"], "states"))
    else:
        nodes.append(node("Identity", ["by_word"], "states"))
    axes = message((1, "axes"), (8, 1), (20, 7))
    drop_axis = message((1, "keepdims"), (3, 0), (20, 2))
    nodes.append(node("ReduceMax", ["states"], "maximum", axes, drop_axis))
    nodes.append(node("Neg", ["states"], "negatives"))
    nodes += [node("Identity", [source], name) for name, source in outputs]
    body = message(
        *((1, each) for each in nodes),
        (2, "tiny"),
        *((5, each) for each in tensors),
        *((11, slot(name, kind, shape)) for name in inputs),
        *((12, slot(name, FLOAT)) for name, _ in outputs),
    )
    return message((1, 8), (7, body), (8, message((2, 13))))


def tokenizer(words=WORDS, framed=True, **more):
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    return {
        "version": "1.0",
        "added_tokens": [{"id": number, "content": word, **flags} for number, word in enumerate(words[:4])],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]} if framed else None,
        "model": {"type": "WordLevel", "vocab": {word: at for at, word in enumerate(words)}, "unk_token": "[UNK]"},
        **more,
    }


def modules(*folders, transformer=""):
    """A modules.json. Each folder's name ends in its module's kind."""
    kinds = [("Transformer", transformer), *((folder.rpartition("_")[2], folder) for folder in folders)]
    return [{"path": folder, "type": f"sentence_transformers.models.{kind}"} for kind, folder in kinds]


def safetensors(tensors, kind="F32"):
    header, content = {"__metadata__": {"format": "pt"}}, b""
    for name, values in tensors.items():
        halves = values.astype("<f4").view("<u2")[..., 1::2]
        stored = {"F32": values.astype("<f4"), "F16": values.astype("<f2"), "BF16": halves}[kind].tobytes()
        span = [len(content), len(content) + len(stored)]
        header[name] = {"dtype": kind, "shape": values.shape, "data_offsets": span}
        content += stored
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + content


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is not None:
            (folder / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return folder


@pytest.fixture
def build(tmp_path):
    """A model's folder with these files beside the usual two; None leaves a file out."""
    return lambda files: put(tmp_path / "tiny", {"onnx/model.onnx": graph(), "tokenizer.json": tokenizer(), **files})


def states(text, limit=None, first_position=None):
    words = text.split()[: limit and limit - 2]
    found = WORD_STATES[[WORDS.index(word) for word in ("[CLS]", *words, "[SEP]")]].astype(float)
    return found if first_position is None else found + POSITION_STATES[first_position:][: len(found)]


def assert_embeds(folder, texts, expected):
    found = Embedder.fetch(str(folder)).embed(texts)
    np.testing.assert_allclose(found, [vector / np.linalg.norm(vector) for vector in expected], atol=2e-5)


POOLED = {
    "cls": lambda rows: rows[0],
    "max": lambda rows: rows.max(0),
    "mean": lambda rows: rows.mean(0),
    "mean_sqrt_len_tokens": lambda rows: rows.sum(0) / math.sqrt(len(rows)),
    "weightedmean": lambda rows: np.average(rows, 0, weights=range(1, len(rows) + 1)),
    "lasttoken": lambda rows: rows[-1],
}
FLAGS = ["cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken"]
WITH_POSITIONS = graph(inputs=("input_ids", "attention_mask", "position_ids"))
PROMPTED = {"prompts": {"search": "query about ", "other": "blue "}, "default_prompt_name": "search"}
DENSE = {
    "modules.json": modules("1_Pooling", "2_Dense"),
    "1_Pooling/config.json": {"pooling_mode": "mean"},
    "2_Dense/config.json": {"bias": False},
    "2_Dense/model.safetensors": safetensors({"linear.weight": np.eye(WIDTH)}),
}


@pytest.mark.parametrize("spelling", ["flags", "name"])
@pytest.mark.parametrize(("mode", "flag"), list(zip(POOLED, FLAGS, strict=True)))
def test_each_pooling_is_followed_in_any_folder(build, mode, flag, spelling):
    flags = {f"pooling_mode_{each}": each == flag for each in FLAGS}
    settings = flags if spelling == "flags" else {"pooling_mode": mode}
    files = {"modules.json": modules("my_Pooling"), "my_Pooling/config.json": settings}
    folder = build({**files, "onnx/model.onnx": WITH_POSITIONS})
    assert_embeds(folder, TEXTS, [POOLED[mode](states(text, first_position=0)) for text in TEXTS])


@pytest.mark.parametrize(
    ("settings", "order"),
    [
        ({f"pooling_mode_{flag}": True for flag in reversed(FLAGS)}, list(POOLED)),
        ({"pooling_mode": ["lasttoken", "mean"], "pooling_mode_cls_token": True}, ["lasttoken", "mean"]),
    ],
)
def test_several_poolings_are_joined_in_order(build, settings, order):
    expected = [np.concatenate([POOLED[mode](states(text)) for mode in order]) for text in TEXTS]
    assert_embeds(build({"1_Pooling/config.json": settings}), TEXTS, expected)


def test_a_decoder_that_declares_no_pooling_gives_its_last_token(build):
    files = {"config.json": {"architectures": ["LlamaForCausalLM"]}, "tokenizer.json": tokenizer(framed=False)}
    assert_embeds(build(files), TEXTS, [states(text)[-2] for text in TEXTS])


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({}, 256),
        ({"sentence_bert_config.json": {"max_seq_length": 400}, "tokenizer_config.json": {"model_max_length": 9}}, 400),
        ({"sentence_roberta_config.json": {"max_seq_length": 5}}, 5),
        ({"sentence_bert_config.json": {"max_seq_length": 9, "tokenizer_args": {"model_max_length": 6}}}, 6),
        ({"tokenizer_config.json": {"model_max_length": 7}, "config.json": {"max_position_embeddings": 512}}, 7),
        ({"tokenizer_config.json": {"model_max_length": 10**30}, "config.json": {"max_position_embeddings": 8}}, 8),
        ({"sentence_bert_config.json": {"max_seq_length": 99}, "config.json": {"n_positions": 9}}, 9),
        ({"config.json": {"model_type": "xlm-roberta", "pad_token_id": 1, "max_position_embeddings": 12}}, 10),
        ({"tokenizer.json": tokenizer(truncation={"max_length": 11, "strategy": "LongestFirst", "stride": 0})}, 11),
    ],
)
def test_a_text_is_cut_at_the_declared_limit(build, files, limit):
    assert_embeds(build(files), [LONG, "red"], [states(LONG, limit).mean(0), states("red").mean(0)])


def test_a_text_is_cut_on_the_declared_side(build):
    folder = build({"tokenizer_config.json": {"model_max_length": 4, "truncation_side": "left"}})
    assert_embeds(folder, ["red a green blue"], [states("green blue").mean(0)])


def test_long_texts_are_run_fewer_at_a_time(build, monkeypatch):
    from labelwise.features.sentences.graph import Graph

    shapes, run = [], Graph.run
    monkeypatch.setattr(Graph, "run", lambda *given: shapes.append(given[2].input_ids.shape) or run(*given))
    texts = [" ".join([LONG] * 4), LONG, "red"]
    folder = build({"sentence_bert_config.json": {"max_seq_length": 8192}})
    assert_embeds(folder, texts, [states(text).mean(0) for text in texts])
    assert shapes[-3:] == [(1, 3), (1, 602), (1, 2402)]


CASED_BERT = {
    "type": "BertNormalizer",
    "clean_text": True,
    "handle_chinese_chars": True,
    "lowercase": False,
    "strip_accents": None,
}


@pytest.mark.parametrize(
    "files",
    [
        {"sentence_bert_config.json": {"do_lower_case": True}},
        {
            "sentence_bert_config.json": {"do_lower_case": True},
            "tokenizer.json": tokenizer(normalizer={"type": "Sequence", "normalizers": [{"type": "NFC"}]}),
        },
        {"tokenizer_config.json": {"do_lower_case": True}, "tokenizer.json": tokenizer(normalizer=CASED_BERT)},
    ],
)
def test_texts_are_lowered_if_that_is_declared(build, files):
    assert_embeds(build(files), ["Red BLUE"], [states("red blue").mean(0)])


def test_the_default_prompt_comes_first_and_counts_towards_the_limit(build):
    folder = build({"config_sentence_transformers.json": PROMPTED, "sentence_bert_config.json": {"max_seq_length": 7}})
    assert_embeds(folder, TEXTS, [states(f"query about {text}", 7).mean(0) for text in TEXTS])


def test_a_prompt_that_is_not_the_default_is_not_used(build):
    files = {
        "config_sentence_transformers.json": {**PROMPTED, "default_prompt_name": None},
        "1_Pooling/config.json": {"include_prompt": False},
    }
    assert_embeds(build(files), TEXTS, [states(text).mean(0) for text in TEXTS])


@pytest.mark.parametrize("mode", ["mean", "max", "cls", "weightedmean"])
def test_an_excluded_prompt_is_read_but_not_pooled(build, mode):
    files = {
        "onnx/model.onnx": WITH_POSITIONS,
        "config_sentence_transformers.json": PROMPTED,
        "1_Pooling/config.json": {"pooling_mode": mode, "include_prompt": False},
    }
    pooled = {**POOLED, "weightedmean": lambda rows: np.arange(4, 4 + len(rows)) @ rows}[mode]
    expected = [pooled(states(f"query about {text}", first_position=0)[3:]) for text in TEXTS]
    assert_embeds(build(files), TEXTS, expected)


def test_a_text_without_tokens_gets_zeros(build):
    folder = build({"tokenizer.json": tokenizer(framed=False), "1_Pooling/config.json": {"pooling_mode": "max"}})
    embedder = Embedder.fetch(str(folder))
    assert embedder.embed([" ", "red", ""]).any(axis=1).tolist() == [False, True, False]
    assert not embedder.embed([" "]).any()


@pytest.mark.parametrize(
    ("name", "activation", "kind"),
    [
        ("Tanh", math.tanh, "F32"),
        ("Identity", float, "F16"),
        ("ReLU", lambda x: max(x, 0.0), "BF16"),
        ("GELU", lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2, "F32"),
        ("Sigmoid", lambda x: 1 / (1 + math.exp(-x)), "F32"),
        ("SiLU", lambda x: x / (1 + math.exp(-x)), "F32"),
    ],
)
def test_dense_and_normalize_modules_are_applied_in_order(build, name, activation, kind):
    rng = np.random.default_rng(3)
    weight, bias, last, residual = (rng.integers(-8, 9, size) / 8 for size in ((6, WIDTH), 6, (3, 6), (3, 6)))
    files = {
        **DENSE,
        "modules.json": modules("1_Pooling", "2_Dense", "3_Normalize", "4_Dropout", "5_Dense"),
        "2_Dense/config.json": {"activation_function": f"torch.nn.modules.activation.{name}"},
        "2_Dense/model.safetensors": safetensors({"linear.weight": weight, "linear.bias": bias}, kind),
        "5_Dense/config.json": {"bias": False, "use_residual": True},
        "5_Dense/model.safetensors": safetensors({"linear.weight": last, "residual.weight": residual}),
    }
    hidden = [np.array([activation(x) for x in weight @ states(text).mean(0) + bias]) for text in TEXTS]
    hidden = [vector / np.linalg.norm(vector) for vector in hidden]
    assert_embeds(build(files), TEXTS, [np.tanh(last @ vector) + residual @ vector for vector in hidden])


def test_vectors_are_cut_to_the_declared_width(build):
    folder = build({"config_sentence_transformers.json": {"truncate_dim": 3}})
    assert_embeds(folder, TEXTS, [states(text).mean(0)[:3] for text in TEXTS])


def test_the_transformer_may_have_a_folder_too(tmp_path):
    files = {"modules.json": modules(transformer="0_Bert"), "0_Bert/model.onnx": graph()}
    files |= {"0_Bert/tokenizer.json": tokenizer(), "0_Bert/sentence_bert_config.json": {"max_seq_length": 4}}
    assert_embeds(put(tmp_path, files), TEXTS, [states(text, 4).mean(0) for text in TEXTS])


@pytest.mark.parametrize(("family", "first"), [("bert", 0), ("roberta", 2)])
def test_a_graph_gets_the_inputs_and_types_that_it_asks_for(build, family, first):
    network = graph(inputs=("position_ids", "token_type_ids", "attention_mask", "input_ids"), kind=INT32)
    folder = build({"onnx/model.onnx": network, "config.json": {"model_type": family, "pad_token_id": 1}})
    assert_embeds(folder, TEXTS, [states(text, first_position=first).mean(0) for text in TEXTS])


def test_a_graph_of_one_shape_gets_that_shape(build):
    folder = build({"onnx/model.onnx": graph(shape=(1, 6)), "tokenizer_config.json": {"model_max_length": 512}})
    assert_embeds(folder, TEXTS, [states(text, 6).mean(0) for text in TEXTS])


@pytest.mark.parametrize(
    ("inputs", "side"), [(["input_ids"], "right"), (["input_ids", "attention_mask"], "left")], ids=["no mask", "left"]
)
def test_a_graph_that_padding_would_mislead_sees_none(build, inputs, side):
    files = {
        "onnx/model.onnx": graph(inputs=inputs, outputs=[("pooled", "maximum")]),
        "tokenizer_config.json": {"padding_side": side},
        "config.json": {"pad_token_id": WORDS.index("blue")},
    }
    assert_embeds(build(files), TEXTS, [states(text).max(0) for text in TEXTS])


@pytest.mark.parametrize(
    ("outputs", "declared", "mode"),
    [
        ([("pooler_output", "maximum"), ("layer_1", "negatives"), ("last_hidden_state", "states")], None, "mean"),
        ([("output_0", "maximum"), ("output_1", "states")], None, "mean"),
        ([("token_embeddings", "negatives"), ("sentence_embedding", "maximum")], None, "max"),
        ([("sentence_embedding", "maximum"), ("token_embeddings", "states")], {"pooling_mode": "mean"}, "mean"),
    ],
)
def test_outputs_are_told_apart_by_name_and_shape(build, outputs, declared, mode):
    folder = build({"onnx/model.onnx": graph(outputs=outputs), "1_Pooling/config.json": declared})
    texts = ["red a", "green blue"]
    assert_embeds(folder, texts, [POOLED[mode](states(text)) for text in texts])


POOLS_ITSELF = graph(outputs=[("pooled", "maximum")])


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"1_Pooling/config.json": {"pooling_mode": "median"}}, "median"),
        ({"1_Pooling/config.json": {"pooling_mode_attention": True}}, "pooling_mode_attention"),
        ({"1_Pooling/config.json": b"{"}, r"1_Pooling.config\.json cannot be used"),
        ({"modules.json": modules("1_Pooling")}, r"1_Pooling.config\.json.*missing"),
        ({"modules.json": modules("1_Pooling", "2_LayerNorm")}, "LayerNorm"),
        ({"modules.json": modules("1_Dense", "2_Pooling")}, "Transformer, Dense, Pooling"),
        ({"modules.json": [{"type": "custom_st.Transformer"}]}, "custom_st.Transformer"),
        ({"modules.json": modules("../1_Pooling")}, "outside its folder"),
        ({"modules.json": ["Transformer"]}, r"modules\.json cannot be used"),
        ({**DENSE, "2_Dense/config.json": {"activation_function": "torch.nn.Mish"}}, "Mish"),
        ({**DENSE, "2_Dense/config.json": {"module_input_name": "token_embeddings"}}, "module_input_name"),
        ({**DENSE, "2_Dense/config.json": {"bias": True}}, r"linear\.bias"),
        ({**DENSE, "2_Dense/model.safetensors": None, "2_Dense/pytorch_model.bin": b"."}, r"pytorch_model\.bin"),
        ({**DENSE, "2_Dense/model.safetensors": DENSE["2_Dense/model.safetensors"][:-4]}, "safetensors cannot be"),
        ({**DENSE, "1_Pooling/config.json": {"pooling_mode": ["max", "cls"]}}, "takes 4 numbers, and is given 8"),
        ({**DENSE, "onnx/model.onnx": POOLS_ITSELF}, "before or after the Dense"),
        ({"sentence_bert_config.json": {"max_seq_length": "long"}}, "max_seq_length"),
        ({"sentence_bert_config.json": {"transformer_task": "fill-mask"}}, "fill-mask"),
        ({"sentence_bert_config.json": {"modality_config": {"message": {}}}}, "chat template"),
        ({"config_sentence_transformers.json": {"model_type": "SparseEncoder"}}, "SparseEncoder"),
        ({"config_sentence_transformers.json": {"default_prompt_name": "lost"}}, "lost"),
        ({"config_sentence_transformers.json": PROMPTED, "config.json": {"n_positions": 4}}, "no room"),
        (
            {
                "config_sentence_transformers.json": PROMPTED,
                "1_Pooling/config.json": {"include_prompt": False},
                "onnx/model.onnx": POOLS_ITSELF,
            },
            "include_prompt",
        ),
        ({"onnx/model.onnx": graph(inputs=["input_ids", "task_id"])}, "task_id"),
        ({"onnx/model.onnx": graph(shape=(8, "tokens"))}, "shape"),
        ({"onnx/model.onnx": graph(outputs=[("logits", "maximum")])}, "logits"),
        ({"onnx/model.onnx": graph(outputs=[("one", "states"), ("two", "negatives")])}, '"one", "two"'),
        ({"onnx/model.onnx": graph(location="weights.bin")}, r"weights\.bin, which is missing"),
        ({"onnx/model.onnx": graph()[:-20]}, "cut short"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(build, files, named):
    with pytest.raises(InputError, match=named):
        Embedder.fetch(str(build(files)))


def test_a_text_that_the_graph_fails_on_gives_the_remedy(build):
    folder = build({"onnx/model.onnx": WITH_POSITIONS, "tokenizer_config.json": {"model_max_length": 9000}})
    with pytest.raises(InputError, match=r"3,602 tokens.*max_seq_length"):
        Embedder.fetch(str(folder)).embed([" ".join([LONG] * 6)])


EVERY_FILE = {
    **DENSE,
    "onnx/model.onnx": graph(location="words[0].bin"),
    "onnx/words[0].bin": WORD_STATES.tobytes(),
    "tokenizer.json": tokenizer(),
    "sentence_bert_config.json": {"max_seq_length": 5},
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("onnx/words[0].bin", (-WORD_STATES).tobytes()),
        ("tokenizer.json", tokenizer([*WORDS[:4], *reversed(WORDS[4:])])),
        ("tokenizer_config.json", {"truncation_side": "left"}),
        ("config.json", {"max_position_embeddings": 4}),
        ("sentence_bert_config.json", {"max_seq_length": 40}),
        ("config_sentence_transformers.json", PROMPTED),
        ("modules.json", modules("1_Pooling")),
        ("1_Pooling/config.json", {"pooling_mode": "max"}),
        ("2_Dense/config.json", {"bias": False, "use_residual": True}),
        ("2_Dense/model.safetensors", safetensors({"linear.weight": -np.eye(WIDTH)})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_change_to_any_file_that_shapes_the_vectors_is_noticed(build, name, content):
    folder = build(EVERY_FILE)
    embedder = Embedder.fetch(str(folder))
    put(folder, {name: content})
    with pytest.raises(ModelFileError, match="not the embedding model that trained"):
        embedder.embed(TEXTS)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A stand-in for the hub's client. Its cache holds links to blobs, and offline it refuses to miss a file."""
    remote = put(tmp_path / "remote", {**EVERY_FILE, "model.safetensors": b"large", "model.onnx": b"a second graph"})
    snapshot, blobs = tmp_path / "cache" / "snapshots" / "c0ffee", tmp_path / "cache" / "blobs"

    def snapshot_download(name, revision, allow_patterns, local_files_only):
        assert (name, revision) in (("some/model", None), ("some/model", "c0ffee"))
        files = [path.relative_to(remote).as_posix() for path in remote.rglob("*") if path.is_file()]
        for file in {file for pattern in allow_patterns for file in fnmatch.filter(files, pattern)}:
            if not (snapshot / file).exists():
                if local_files_only:
                    raise FileNotFoundError(file)
                blob = hashlib.sha256(file.encode()).hexdigest()
                put(blobs, {blob: (remote / file).read_bytes()})
                (snapshot / file).parent.mkdir(parents=True, exist_ok=True)
                (snapshot / file).symlink_to(blobs / blob)
        return str(snapshot)

    monkeypatch.setattr(pytest.importorskip("huggingface_hub"), "snapshot_download", snapshot_download)
    return remote, snapshot


def test_every_file_that_is_used_is_downloaded_and_no_other(hub):
    _, snapshot = hub
    assert_embeds("some/model", TEXTS, [np.tanh(states(text, 5).mean(0)) for text in TEXTS])
    assert {path.relative_to(snapshot).as_posix() for path in snapshot.rglob("*") if path.is_file()} == set(EVERY_FILE)


def test_a_saved_model_answers_the_same_from_a_moved_folder(build, tmp_path):
    rng = np.random.default_rng(4)
    texts = [" ".join(rng.choice(WORDS[4:], 8)) for _ in range(60)]
    Y = rng.integers(2, size=(60, 2))
    folder = build(EVERY_FILE)
    model = lw.MultilabelClassifier(effort="fast", embed=str(folder)).fit(texts, Y)
    expected = model.predict_proba(texts)
    lw.save(model, tmp_path / "m.lw")
    moved = shutil.move(folder, tmp_path / "moved")
    without = lw.load(tmp_path / "m.lw")
    with pytest.raises(ModelFileError, match="not on this machine"):
        without.predict(texts)
    np.testing.assert_array_equal(lw.load(tmp_path / "m.lw", embed=moved).predict_proba(texts), expected)


def format_1_fields(folder):
    digest = hashlib.sha256((folder / "onnx/model.onnx").read_bytes()).hexdigest()
    return {"source": str(folder), "revision": None, "digest": digest, "width": WIDTH}


def from_file(fields):
    return Unpacker([], [], {}).unpack({"kind": "table.embedder", "fields": fields})


def from_pickle(fields):
    embedder = object.__new__(Embedder)
    vars(embedder).update(fields, asked_for=None)
    return pickle.loads(pickle.dumps(embedder))


@pytest.mark.parametrize("restore", [from_file, from_pickle])
@pytest.mark.parametrize(("flag", "mode"), [("cls_token", "cls"), ("max_tokens", "mean")])
def test_a_model_of_format_1_keeps_its_vectors(build, restore, flag, mode):
    files = {
        **DENSE,
        "modules.json": modules("1_Pooling", "2_Dense", "3_LayerNorm"),
        "1_Pooling/config.json": {f"pooling_mode_{flag}": True},
        "sentence_bert_config.json": {"max_seq_length": 5, "do_lower_case": True},
        "config_sentence_transformers.json": PROMPTED,
    }
    expected = np.array([POOLED[mode](states(text, 256)) for text in (*TEXTS, LONG)])
    found = restore(format_1_fields(build(files))).embed([*TEXTS, LONG])
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected, axis=1, keepdims=True), atol=1e-6)


def test_a_model_of_format_1_needs_no_more_files_in_the_cache(hub):
    remote, snapshot = hub
    put(remote, {"onnx/model.onnx": graph()})
    put(snapshot, {name: (remote / name).read_bytes() for name in ("onnx/model.onnx", "tokenizer.json")})
    put(snapshot, {"1_Pooling/config.json": {}})
    embedder = from_file({**format_1_fields(remote), "source": "some/model", "revision": "c0ffee"})
    expected = states("red").mean(0)
    np.testing.assert_allclose(embedder.embed(["red"])[0], expected / np.linalg.norm(expected), atol=1e-6)
