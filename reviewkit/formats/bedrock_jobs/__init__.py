"""The files of Bedrock's evaluation jobs: datasets out, results in, and custom metrics both ways."""
