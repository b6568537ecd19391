"""`python -m tests.harness.smollm FILE` fetches SmolLM2-135M from the model hub, and converts it for llama.cpp."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 - teaches numpy the weights' bfloat16
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
UNAVAILABLE = 3
"""The exit code when it cannot be downloaded."""


def add_shape(writer, config):
    for add, key in {
        writer.add_block_count: "num_hidden_layers",
        writer.add_context_length: "max_position_embeddings",
        writer.add_embedding_length: "hidden_size",
        writer.add_feed_forward_length: "intermediate_size",
        writer.add_head_count: "num_attention_heads",
        writer.add_head_count_kv: "num_key_value_heads",
        writer.add_layer_norm_rms_eps: "rms_norm_eps",
        writer.add_rope_freq_base: "rope_theta",
    }.items():
        add(config[key])


def add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer, folder, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for name, weights in load_file(folder / "model.safetensors").items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Within each head, llama.cpp rotates neighbouring rows, and the hub's layout rows half a head apart.
            rows = [row - row % head + row % head // 2 + row % 2 * head // 2 for row in range(len(weights))]
            weights = weights[rows]
        precise = weights.astype("float32")
        stored = precise if weights.ndim == 1 else precise.astype("float16")
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)


def main(target):
    try:
        folder = Path(snapshot_download(NAME, allow_patterns=["*.json", "merges.txt", "model.safetensors"]))
    except Exception as error:
        print(f"{NAME} could not be downloaded: {error}")
        raise SystemExit(UNAVAILABLE) from None
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(unfinished := target.with_suffix(".part"), "llama")
    add_shape(writer, config)
    add_vocabulary(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.rename(target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
