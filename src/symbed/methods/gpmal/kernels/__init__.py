"""The compiled part of GP-MaL's fitness."""
