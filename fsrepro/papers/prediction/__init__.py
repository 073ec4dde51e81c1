"""Held-out performance of wrapper searches of increasing strength, and of penalised models."""
