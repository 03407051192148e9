"""Downloads a SmolLM2 model and writes it as one GGUF file: make_gguf.py REPOSITORY FILE."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

repository, destination = sys.argv[1:]
wanted = ["*config.json", "tokenizer.json", "merges.txt", "model.safetensors"]
src = Path(snapshot_download(repository, allow_patterns=wanted))
cfg = json.loads((src / "config.json").read_text())
tok = json.loads((src / "tokenizer.json").read_text())
heads, kv_heads = cfg["num_attention_heads"], cfg["num_key_value_heads"]

out = gguf.GGUFWriter(destination, "llama")
out.add_name(repository.rpartition("/")[2])
out.add_block_count(cfg["num_hidden_layers"])
out.add_context_length(cfg["max_position_embeddings"])
out.add_embedding_length(cfg["hidden_size"])
out.add_feed_forward_length(cfg["intermediate_size"])
out.add_head_count(heads)
out.add_head_count_kv(kv_heads)
out.add_rope_freq_base(cfg["rope_theta"])
out.add_layer_norm_rms_eps(cfg["rms_norm_eps"])

vocab = sorted(tok["model"]["vocab"], key=tok["model"]["vocab"].get)
special = {t["content"] for t in tok["added_tokens"]}
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smollm")
out.add_token_list(vocab)
out.add_token_types(
    [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in vocab]
)
gguf.SpecialVocab(src, load_merges=True).add_to_gguf(out)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, cfg["num_hidden_layers"])
for name, w in load_file(src / "model.safetensors").items():
    w = w.astype(np.float32)
    n = heads if ".q_proj." in name else kv_heads if ".k_proj." in name else 0
    if n:  # llama.cpp wants the two rotary halves of each head interleaved
        w = w.reshape(n, 2, -1, w.shape[1]).swapaxes(1, 2).reshape(w.shape)
    target = names.get_name(name, try_suffixes=[".weight"])
    if w.ndim == 1:
        out.add_tensor(target, w)
    else:
        q8 = gguf.GGMLQuantizationType.Q8_0
        out.add_tensor(target, gguf.quantize(w, q8), raw_dtype=q8)

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
