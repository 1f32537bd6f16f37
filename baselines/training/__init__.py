"""How each shipped model is made. Only this package needs PyTorch."""
