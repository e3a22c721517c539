"""Real checkpoints from the hub, beside transformers. Set KINDLING_REAL_MODELS to run them."""

import io
import os

import numpy as np
import pytest
from kindling import Trainer, optim, pretrained
from kindling.nn import Loss
from kindling.pretrained import Generator, Pretrained
from kindling.spark.ml import NeuralRegressor

if not os.environ.get("KINDLING_REAL_MODELS"):
    pytest.skip("it downloads 3 GB of models", allow_module_level=True)

import torch
import torchvision
import transformers
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file

pytestmark = [pytest.mark.classic, pytest.mark.usefixtures("spark")]

TEXTS = ["Spark keeps the data, and the model comes to it.", "Größe ≠ 大小", "ok"]


@pytest.fixture(autouse=True)
def scoring():
    with torch.no_grad():
        yield


def assert_close(found, wanted):
    np.testing.assert_allclose(
        found, wanted, atol=1e-4 * float(wanted.abs().max()), rtol=0
    )


def theirs(kind, name, texts=TEXTS):
    """Transformers' output for each text by itself."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = kind.from_pretrained(name, dtype=torch.float32)
    return [model(**tokenizer(text, return_tensors="pt"))[0][0] for text in texts]


@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
    ],
)
def test_embeddings_are_the_means_of_transformers_tokens(name):
    found = Pretrained.load(name).embedder().predict(TEXTS)
    wanted = torch.stack(
        [each.mean(0) for each in theirs(transformers.AutoModel, name)]
    )
    is_unit = name.startswith("sentence-transformers")
    assert_close(found, torch.nn.functional.normalize(wanted) if is_unit else wanted)


def test_a_classifier_keeps_its_own_head():
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    model = Pretrained.load(name)
    assert model.labels() == ["NEGATIVE", "POSITIVE"]
    found = model.classifier().predict(TEXTS)
    assert_close(
        found,
        torch.stack(theirs(transformers.AutoModelForSequenceClassification, name)),
    )


def greedy(name, prompt):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    inputs = tokenizer(prompt, return_tensors="pt")
    ids = model.generate(**inputs, max_new_tokens=12, do_sample=False)
    return tokenizer.decode(
        ids[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True
    )


@pytest.mark.parametrize(
    "name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
)
def test_a_language_model_gives_transformers_logits_and_text(name):
    net = Pretrained.load(name).language_model()
    wanted = theirs(transformers.AutoModelForCausalLM, name)
    for found, logits in zip(net.predict(TEXTS), wanted, strict=True):
        assert_close(found[: len(logits)], logits)
    prompt = "The capital of France is"
    assert Generator(net, max_new_tokens=12).generate(prompt) == greedy(name, prompt)


def test_adapters_learn_and_transformers_loads_them_merged(spark, tmp_path):
    rows = [(f"Order {n} was shipped by pigeon.",) for n in range(40)]
    train, test = (
        spark.createDataFrame(part, "features string")
        for part in (rows[:32], rows[32:])
    )
    net = pretrained.add_lora(Pretrained.load("distilbert/distilgpt2").language_model())
    trainer = Trainer(Loss.next_token(), optim.adam_w(1e-3), batch_size=8, epochs=2)
    before = trainer.evaluate(net, test).loss
    trainer.fit(net, train)
    assert trainer.evaluate(net, test).loss < before - 1
    pretrained.save(net, tmp_path)
    generator = Generator(pretrained.merge_lora(net), max_new_tokens=12)
    assert generator.generate("Order 77") == greedy(tmp_path, "Order 77")


@pytest.mark.parametrize(
    "name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
)
def test_transformers_predicts_as_a_regressor_whose_head_has_no_bias(
    name, spark, tmp_path
):
    rows = list(zip(TEXTS, [100.0, 350.0, 500.0], strict=True))
    frame = spark.createDataFrame(rows, "features string, label double").coalesce(1)
    model = NeuralRegressor(pretrained=name, loraRank=2, epochs=2).fit(frame)
    model.savePretrained(tmp_path)
    wanted = theirs(transformers.AutoModelForSequenceClassification, tmp_path)
    assert_close(
        [row.prediction for row in model.transform(frame).collect()], torch.cat(wanted)
    )


def picture():
    noise = np.random.default_rng(0).integers(0, 256, (9, 13, 3), np.uint8)
    image = Image.fromarray(noise).resize((390, 270), Image.Resampling.BICUBIC)
    file = io.BytesIO()
    image.save(file, "PNG")
    return image, file.getvalue()


def image_logits(name, image):
    processor = transformers.AutoImageProcessor.from_pretrained(name, use_fast=False)
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    return model(**processor(image, return_tensors="pt")).logits


@pytest.mark.parametrize("name", ["microsoft/resnet-50", "google/vit-base-patch16-224"])
def test_an_image_file_gives_transformers_logits(name):
    image, file = picture()
    assert_close(
        Pretrained.load(name).classifier().predict([file]), image_logits(name, image)
    )


def test_timms_resnet_gives_torchvisions_logits():
    name = "timm/resnet18.a1_in1k"
    pixels = torch.randn(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    found = Pretrained.load(name).classifier().predict(pixels)
    module = torchvision.models.resnet18().eval()
    module.load_state_dict(load_file(hf_hub_download(name, "model.safetensors")))
    assert_close(found, module(pixels))


def test_transformers_loads_a_new_head(tmp_path):
    net = Pretrained.load("sentence-transformers/all-MiniLM-L6-v2").classifier(3)
    pretrained.save(net, tmp_path / "text")
    wanted = theirs(transformers.AutoModelForSequenceClassification, tmp_path / "text")
    assert_close(net.predict(TEXTS), torch.stack(wanted))
    image, file = picture()
    net = Pretrained.load("microsoft/resnet-50").classifier(3)
    pretrained.save(net, tmp_path / "images")
    assert_close(net.predict([file]), image_logits(tmp_path / "images", image))
