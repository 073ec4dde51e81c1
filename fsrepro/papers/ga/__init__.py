"""Ferreira Santiago, Yáñez Márquez, Aldape Pérez and López Yáñez (2014): a GA wrapping CHAT."""
