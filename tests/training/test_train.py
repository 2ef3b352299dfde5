import json

import pytest

from tests.support.command import cupper

RECIPE = 'method = "sft"\nmodel = "HuggingFaceTB/SmolLM2-135M-Instruct"\nexamples = 1\nsteps = 3\nbatch = 1\n'


@pytest.mark.model
def test_training_lowers_the_loss_and_leaves_an_adapter_with_its_card(tmp_path):
    (tmp_path / "tiny.toml").write_text(f"{RECIPE}learning_rate = 2e-3\n", "utf-8-sig")
    run = cupper("train", "tiny.toml", cwd=tmp_path)
    assert run.code == 0, run.err
    output = tmp_path / "adapters" / "tiny"
    losses = (output / "README.md").read_text().rpartition(": ")[2].split(", ")
    assert float(losses[-1]) < float(losses[0]) and (output / "adapter_model.safetensors").exists()
    assert (
        "SmolLM2-135M" in json.loads((output / "adapter_config.json").read_text())["base_model_name_or_path"]
    )
    cupper("train", "tiny.toml", cwd=tmp_path).assert_one_line(2, "neither empty nor an unfinished run")


def test_a_bad_recipe_is_named(tmp_path):
    (tmp_path / "bad.toml").write_text(RECIPE)
    cupper("train", tmp_path / "bad.toml").assert_one_line(2, "`learning_rate`")
    cupper("train", "smoke/none").assert_one_line(2, "smoke/sft")
