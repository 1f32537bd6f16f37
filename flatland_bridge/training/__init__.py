"""How `rail_learned` is made. Only `ppo` needs PyTorch."""
