"""Running a pretrained sentence model as its files declare, with neither PyTorch nor sentence-transformers."""
