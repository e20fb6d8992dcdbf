"""The rules of Amazon Bedrock's evaluation jobs, which boto3 leaves to the service to enforce."""
