"""Tiny networks with random weights stand in for downloaded ones."""

import json

import numpy as np
import pytest

from engine.errors import InputError
from engine.methods import deep
from engine.methods.registry import create

SMALL = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "image_size": 32,
    "patch_size": 16,
}
IMAGES = [
    np.random.default_rng(0).integers(0, 256, (*shape, 3), dtype=np.uint8)
    for shape in [(32, 32), (3, 50), (1, 1)]
]


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers", reason="needs the deep extra")


@pytest.fixture
def use(transformers, tmp_path, monkeypatch):
    def save_and_name(network, name="model"):
        folder = tmp_path / name
        network.save_pretrained(folder)
        processor = transformers.ViTImageProcessorPil(size={"height": 32, "width": 32})
        processor.save_pretrained(folder)
        monkeypatch.setenv("CBIR_DEEP_MODEL", str(folder))
        return folder

    return save_and_name


def vectors(images):
    return np.array([row["vector"] for row in create("dinov2").describe(images)])


def test_a_classifier_gives_its_class_token_and_not_its_untrained_pooler(transformers, use):
    import torch

    classifier = transformers.ViTForImageClassification(transformers.ViTConfig(**SMALL)).eval()
    use(classifier)
    pixels = torch.tensor(IMAGES[0]).permute(2, 0, 1)[None] / 127.5 - 1
    expected = classifier.vit(pixels).last_hidden_state[0, 0].detach()
    np.testing.assert_allclose(vectors(IMAGES)[0], expected, atol=1e-5)


def test_an_embedding_does_not_depend_on_its_batch(transformers, use):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
    use(transformers.ResNetModel(config))
    np.testing.assert_allclose(vectors(IMAGES)[1], vectors(IMAGES[1:2])[0], atol=1e-5)


def test_other_weights_have_another_identity(transformers, use):
    identities = []
    for name in ("first", "second"):
        use(transformers.Dinov2Model(transformers.Dinov2Config(**SMALL)), name)
        identities.append(create("dinov2").identity())
    assert identities[0] != identities[1]


def test_pickled_weights_are_refused(transformers, use):
    import torch

    network = transformers.Dinov2Model(transformers.Dinov2Config(**SMALL))
    folder = use(network)
    (folder / "model.safetensors").unlink()
    torch.save(network.state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        vectors(IMAGES)


def test_a_models_own_code_is_not_run(transformers, use, tmp_path):
    folder = use(transformers.Dinov2Model(transformers.Dinov2Config(**SMALL)))
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(InputError, match="could not be loaded"):
        vectors(IMAGES)
    assert not (tmp_path / "ran").exists()


def test_without_the_extra_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(deep, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install -e '\.\[deep\]'"):
        vectors(IMAGES)
