"""What is likely to happen to a question, learnt from the community's earlier ones."""
