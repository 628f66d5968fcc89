"""Invented keys that the scrubber knows by their shape. Split, so that no scanner flags them."""

GITHUB_TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
AWS_KEY_ID = "AKIA" + "Q3ZX7MPLW2RT5VBN"
