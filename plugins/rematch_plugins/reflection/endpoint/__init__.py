"""Ollama, or an OpenAI-compatible server, as a model runner."""
