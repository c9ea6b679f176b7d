"""`local:granite` from end to end, on a tiny constructed checkpoint of Granite's shape with random weights."""

import json
import shutil
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

import harness
from harness.models import weights
from harness.models.choose import choose_model
from harness.onboarding import diagnosis

pytest.importorskip("xllamacpp")
import gguf
from gguf.vocab import bytes_to_unicode
from ml_dtypes import bfloat16
from safetensors.numpy import save_file

from harness.models import convert

pytestmark = pytest.mark.skipif(harness.resource("offline").exists(), reason="a bundle converts nothing")

WIDTH, HEADS, KV_HEADS, HEAD_SIZE = 64, 4, 2, 16
VOCABULARY = ["<|end_of_text|>", *bytes_to_unicode().values(), "ab"]
ADDED = {"<|end_of_text|>": 0, "<|start_of_role|>": len(VOCABULARY), "<|end_of_role|>": len(VOCABULARY) + 1}
TOKENS = len(VOCABULARY) + 2
TEMPLATE = """{%- if messages[0].role != 'system' %}{{ "Constructed.
Today's Date: " + strftime_now('%B %d, %Y') + ".
Be brief." }}{% endif %}
{%- for turn in messages %}<|start_of_role|>{{ turn.role }}<|end_of_role|>{{ turn.content }}<|end_of_text|>{% endfor %}
{%- if add_generation_prompt %}<|start_of_role|>assistant<|end_of_role|>{% endif %}"""
CONFIG = {
    "model_type": "granite",
    "vocab_size": TOKENS,
    "max_position_embeddings": 8192,
    "hidden_size": WIDTH,
    "intermediate_size": 96,
    "num_hidden_layers": 1,
    "num_attention_heads": HEADS,
    "num_key_value_heads": KV_HEADS,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000.0,
    "bos_token_id": 0,
    "eos_token_id": 0,
    "attention_multiplier": 0.0625,
    "embedding_multiplier": 12.0,
    "residual_multiplier": 0.25,
    "logits_scaling": 8.0,
}
SHAPES = {
    "embed_tokens": (TOKENS, WIDTH),
    "layers.0.self_attn.q_proj": (WIDTH, WIDTH),
    "layers.0.self_attn.k_proj": (KV_HEADS * HEAD_SIZE, WIDTH),
    "layers.0.self_attn.v_proj": (KV_HEADS * HEAD_SIZE, WIDTH),
    "layers.0.self_attn.o_proj": (WIDTH, WIDTH),
    "layers.0.mlp.gate_proj": (96, WIDTH),
    "layers.0.mlp.up_proj": (96, WIDTH),
    "layers.0.mlp.down_proj": (WIDTH, 96),
    "layers.0.input_layernorm": (WIDTH,),
    "layers.0.post_attention_layernorm": (WIDTH,),
    "norm": (WIDTH,),
}


def write_checkpoint(folder, shapes=SHAPES, template=TEMPLATE):
    random = np.random.default_rng(0)
    tensors = {f"model.{key}.weight": random.normal(size=shape).astype(bfloat16) for key, shape in shapes.items()}
    for parity, shard in enumerate(weights.BUILT_IN["granite"].shards):
        save_file(dict(list(tensors.items())[parity::2]), folder / shard)
    tokenizer = {
        "model": {"vocab": {token: number for number, token in enumerate(VOCABULARY)}, "merges": [["a", "b"]]},
        "added_tokens": [{"content": token, "id": number} for token, number in ADDED.items()],
    }
    for name, content in zip(convert.SETTINGS_FILES, (CONFIG, tokenizer, {"chat_template": template}), strict=True):
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    return tensors


@pytest.fixture(autouse=True)
def checkpoint(monkeypatch, tmp_path):
    monkeypatch.setenv("DRIFTLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(weights, "_download", lambda repository, file, revision: tmp_path / file)
    return write_checkpoint(tmp_path)


def converted():
    return gguf.GGUFReader(weights.fetch("granite")[0])


def test_the_weights_of_both_shards_are_stored_in_their_precision(checkpoint):
    stored = {tensor.name: tensor for tensor in converted().tensors}
    assert len(stored) == len(SHAPES)
    keys = checkpoint["model.layers.0.self_attn.k_proj.weight"]
    paired = keys.reshape(KV_HEADS, 2, -1, WIDTH).swapaxes(1, 2).reshape(keys.shape)
    for name, kind, source in [
        ("token_embd", "Q8_0", checkpoint["model.embed_tokens.weight"]),
        ("blk.0.ffn_down", "Q4_0", checkpoint["model.layers.0.mlp.down_proj.weight"]),
        ("blk.0.attn_k", "Q4_0", paired),
        ("output_norm", "F32", checkpoint["model.norm.weight"]),
    ]:
        tensor = stored[f"{name}.weight"]
        assert tensor.tensor_type.name == kind
        assert np.array_equal(tensor.data, gguf.quantize(source.astype(np.float32), tensor.tensor_type))


def test_the_scales_and_the_added_tokens_are_kept():
    fields = converted().fields
    scales = ("attention.scale", "embedding_scale", "residual_scale", "logit_scale")
    assert [fields[f"granite.{name}"].contents() for name in scales] == [0.0625, 12.0, 0.25, 8.0]
    tokens, kinds = fields["tokenizer.ggml.tokens"].contents(), fields["tokenizer.ggml.token_type"].contents()
    assert {token: number for number, token in enumerate(tokens) if kinds[number] == gguf.TokenType.CONTROL} == ADDED


def test_the_prompt_holds_no_date():
    assert '"Constructed.\nBe brief."' in converted().fields["tokenizer.chat_template"].contents()


def test_a_template_that_reads_the_clock_elsewhere_is_refused(tmp_path):
    write_checkpoint(tmp_path, template="{{ strftime_now('%Y') }}")
    with pytest.raises(ValueError, match="reads the clock"):
        weights.fetch("granite")


def test_the_engine_answers_with_logprobs():
    task = {"prompts": ["ab"], "max_tokens": 1, "opening_only": True, "top_logprobs": 3}
    (call,) = harness.run(task, "local:Granite", 1).records
    assert len(call["logprobs"][0]["top"]) == 3
    assert call["model_identity"]["revision"] == weights.BUILT_IN["granite"].revision


@pytest.mark.parametrize(("slot_tokens", "slots"), [(512, 8), (2048, 2), (8192, 1)])
def test_long_prompts_get_fewer_slots_but_always_one(slot_tokens, slots):
    model = choose_model("local:granite", concurrency=8)
    model.slot_tokens = slot_tokens
    assert model.slots() == slots


def test_no_tensor_is_widened_whole(tmp_path):
    rows = 50_000
    write_checkpoint(tmp_path, SHAPES | {"embed_tokens": (rows, WIDTH)})
    tracemalloc.start()
    try:
        weights.fetch("granite")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < rows * WIDTH * 4


def test_an_interrupted_conversion_leaves_nothing_and_can_be_run_again(monkeypatch, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(gguf, "quantize", interrupt)
        weights.fetch("granite")
    assert not list(tmp_path.rglob("*gguf*"))
    target = weights.converted_path("granite")
    target.with_name(f".{target.name}.1.partial").write_bytes(b"left by a kill")
    weights.fetch("granite")
    assert list(tmp_path.rglob("*gguf*")) == [target]


@pytest.mark.parametrize(("free", "status"), [(5e9, "warning"), (6.5e9, "passed")])
def test_doctor_names_the_room_that_missing_models_need_and_granite_is_optional(monkeypatch, free, status):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    assert diagnosis._disk().status == status
    assert "local:granite needs 7 GB" in diagnosis._disk().reason
    weights.fetch("granite")
    assert "granite" not in diagnosis._disk().reason
