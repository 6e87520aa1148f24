"""Images, data sets and models on disk. The only package that uses Pillow."""
