"""Mean first-passage times: by quadrature on a line, on a grid in the plane, and from paths beyond."""
