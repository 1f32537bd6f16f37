"""The floor, the radio, the coordinator and the monitor, and one step of them all."""
