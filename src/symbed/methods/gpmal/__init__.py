"""GP-MaL: an evolved encoder, judged by the order of each row's neighbours."""
