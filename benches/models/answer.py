"""Answers conversations with a model from Hugging Face: a batch to a line, in JSON, both ways."""

import json
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

TEMPERATURE = 0.7
MOST_TOKENS = 48


def main(name: str, seed: int) -> None:
    torch.manual_seed(seed)
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    for line in sys.stdin:
        prompts = tokenizer.apply_chat_template(
            json.loads(line), add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        tokens = model.generate(
            **prompts, do_sample=True, temperature=TEMPERATURE, max_new_tokens=MOST_TOKENS
        )
        new = tokens[:, prompts["input_ids"].shape[1] :]
        print(json.dumps(tokenizer.batch_decode(new, skip_special_tokens=True)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
