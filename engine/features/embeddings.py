"""Embeddings from a pretrained Hugging Face image model. Needs the `deep` extra."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from engine.arrays import Floats, Pixels
from engine.errors import InputError

_loading = threading.Lock()


@dataclass(frozen=True)
class Checkpoint:
    source: str  # a name on the hub, or a folder
    revision: str  # the hub's commit, or a hash of the folder's files


@cache
def find_checkpoint(source: str) -> Checkpoint:
    """Pin a name to exact weights, without loading them. A downloaded model is never updated."""
    if Path(source).is_dir():
        return Checkpoint(source, _hash_of_folder(Path(source)))

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(source, "config.json")
        config = cached if isinstance(cached, str) else hf_hub_download(source, "config.json")
    except (OSError, ValueError) as error:
        raise _unusable(source, error) from error
    return Checkpoint(source, Path(config).parent.name)


def embed_images(checkpoint: Checkpoint, images: Sequence[Pixels]) -> Floats:
    with _loading:
        embedder = _load(checkpoint)
    return embedder.embed(images)


@dataclass(frozen=True)
class _Embedder:
    processor: Any
    network: Any
    pooler_is_trained: bool

    def embed(self, images: Sequence[Pixels]) -> Floats:
        import torch

        # Told where the channels are, since an image three pixels high is ambiguous.
        inputs = self.processor(
            list(images), input_data_format="channels_last", return_tensors="pt"
        )
        with torch.inference_mode():
            outputs = self.network(**inputs.to(self.network.device))
        pooled = getattr(outputs, "pooler_output", None) if self.pooler_is_trained else None
        vectors = outputs.last_hidden_state[:, 0] if pooled is None else pooled
        return vectors.flatten(1).cpu().numpy()


@cache
def _load(checkpoint: Checkpoint) -> _Embedder:
    import torch
    import transformers

    # Steps already run on every core, so threads within one would only contend.
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    pinned = {"revision": checkpoint.revision, "trust_remote_code": False}
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(
            checkpoint.source, backend="pil", **pinned
        )
        network, loading = transformers.AutoModel.from_pretrained(
            checkpoint.source,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
            **pinned,
        )
    except (ImportError, OSError, ValueError) as error:
        raise _unusable(checkpoint.source, error) from error

    # A classifier's checkpoint lacks the pooler, which is then filled with random numbers.
    pooler_is_trained = not any("pooler" in key for key in loading["missing_keys"])
    network = getattr(network, "vision_model", network)  # the image half of CLIP and its kin
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return _Embedder(processor, network.to(device).eval(), pooler_is_trained)


def _hash_of_folder(folder: Path) -> str:
    total = hashlib.sha256()
    for path in sorted([*folder.glob("*.json"), *folder.glob("*.safetensors")]):
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def _unusable(source: str, error: Exception) -> InputError:
    cause = str(error).strip().partition("\n")[0]
    return InputError(
        f"The model {source!r} could not be loaded ({cause}). Check the network, or have the "
        "administrator set CBIR_DEEP_MODEL to a Hugging Face image model or a folder that has "
        "safetensors weights and needs no code of its own."
    )
