"""The commands, and the wiring that starts one service or all of them."""
