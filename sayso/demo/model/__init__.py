"""A server that stands in for OpenAI, with just what the demo calls. The tests' strict one builds on it."""
