"""The places where questions are asked: one package each, on shared parts."""
