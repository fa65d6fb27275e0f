"""GP-MaL, genetic programming for manifold learning. `fit` has its search and its loss."""
