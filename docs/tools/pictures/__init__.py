"""The manual's pictures, as ddcore draws them from generated and CC0 images."""
