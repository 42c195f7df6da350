#!/usr/bin/env python3
"""Exports a small transformer from JAX, compiles it, runs it, and compares the logits with JAX's.

    jax_transformer.py FOLDER                  from the stored plan and PTX, on a GPU
    jax_transformer.py FOLDER --device sim     in the simulator

FOLDER gets model.hlo, model.json, model.ptx, the inputs and the logits.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

LAYERS, WIDTH, VOCABULARY, TOKENS = 2, 64, 200, 40
QUERY_HEADS, KEY_HEADS, HEAD = 4, 2, 16
# Of the difference from JAX's logits, over their norm. One rounding to bf16 is up to 0.004.
GREATEST_ERROR = 0.02

Weights = dict[str, Any]


def random_weights() -> Weights:
    generator = np.random.default_rng(0)

    def matrix(rows: int, *columns: int) -> jax.Array:
        return jnp.asarray(generator.normal(0, rows**-0.5, (rows, *columns)), jnp.bfloat16)

    def layer() -> Weights:
        return {
            "query": matrix(WIDTH, QUERY_HEADS, HEAD),
            "key": matrix(WIDTH, KEY_HEADS, HEAD),
            "value": matrix(WIDTH, KEY_HEADS, HEAD),
            "mix": matrix(QUERY_HEADS * HEAD, WIDTH),
            "up": matrix(WIDTH, 4 * WIDTH),
            "down": matrix(4 * WIDTH, WIDTH),
        }

    return {"embedding": matrix(VOCABULARY, WIDTH), "layers": [layer() for _ in range(LAYERS)]}


def rms_norm(x: jax.Array) -> jax.Array:
    wide = x.astype(jnp.float32)
    return (wide * jax.lax.rsqrt(jnp.mean(wide**2, -1, keepdims=True) + 1e-6)).astype(x.dtype)


def logits(weights: Weights, tokens: jax.Array) -> jax.Array:
    x = weights["embedding"][tokens]
    for layer in weights["layers"]:
        normed = rms_norm(x)
        q, k, v = (jnp.tensordot(normed, layer[name], 1) for name in ("query", "key", "value"))
        heads = jax.nn.dot_product_attention(q, k, v, is_causal=True)
        x += heads.reshape(len(tokens), -1) @ layer["mix"]
        x += jax.nn.gelu(rms_norm(x) @ layer["up"]) @ layer["down"]
    return jnp.dot(rms_norm(x), weights["embedding"].T, preferred_element_type=jnp.float32)


def main() -> int:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", choices=["cuda", "sim"], default="cuda")
    parser.add_argument("--llscribe", default="llscribe", help="the command, if it is not in PATH")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    hlo, plan, ptx = (args.folder / f"model.{ending}" for ending in ("hlo", "json", "ptx"))

    def llscribe(*words: object) -> None:
        subprocess.run([args.llscribe, *map(str, words)], check=True)

    # The export needs no GPU. With `keep_unused`, each leaf of the arguments is a parameter.
    arguments = (random_weights(), np.arange(TOKENS, dtype=np.int32) * 37 % VOCABULARY)
    model = jax.jit(logits, keep_unused=True)
    hlo.write_text(model.trace(*arguments).lower(lowering_platforms=("cuda",)).as_text("hlo"))
    inputs = []
    for number, leaf in enumerate(jax.tree.leaves(arguments)):
        inputs.append(args.folder / f"in{number}.npy")
        np.save(inputs[-1], leaf)

    llscribe("plan", hlo, "--sm", 80, "-o", plan)
    if args.device == "sim":
        llscribe("run", hlo, *inputs, "--sm", 80, "--out", args.folder)
    else:
        llscribe("ptx", hlo, "--sm", 80, "-o", ptx)
        llscribe("run", plan, *inputs, "--ptx", ptx, "--device", "cuda", "--out", args.folder)

    ours, theirs = np.load(args.folder / "0.npy"), np.asarray(model(*arguments))
    error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    launches = len(json.loads(plan.read_text())["steps"])
    print(f"{launches} launches; the logits differ from JAX's by {error:.4f} of their norm")
    return 0 if error <= GREATEST_ERROR else 1


if __name__ == "__main__":
    sys.exit(main())
