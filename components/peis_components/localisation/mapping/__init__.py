"""Laser mapping with loop closure. Points and normals are complex numbers here, so a rotation is a product."""
