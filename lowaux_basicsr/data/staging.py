"""Staging makes the scenes that collections of photos lack, and that a network would take for a reflection."""

import string
from collections.abc import Callable, Mapping
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from ..pictures import Pixels
from .light import power
from .masks import draw_panel, log_uniform, patches, sometimes


def on_black(photo: Pixels, rng: Generator) -> Pixels:
    """Keep a lit subject on a black ground, as on a stage, at night or in a studio."""
    side = len(photo)
    subject = np.zeros(photo.shape[:2], np.float32)
    for _ in range(rng.integers(1, 4)):
        centre = rng.uniform(0.2, 0.8, 2) * side
        axes = np.exp(rng.uniform(-2, -0.1)) * rng.uniform(0.6, 1, 2) * side
        cv2.ellipse(subject, (centre.tolist(), axes.tolist(), rng.uniform(0, 180)), 1, cv2.FILLED)
    mask = cv2.GaussianBlur(subject, (0, 0), log_uniform(rng, 0.003, 0.05) * side)[..., None]
    if rng.random() < 0.5:
        bright_parts = (photo.mean(axis=2, keepdims=True) - float(photo.mean())) * 8 + 0.5
        mask = mask * bright_parts.clip(0, 1)
    ground = sometimes(rng.uniform(0, 0.08), 0.5, rng)
    return ground + mask * (photo - ground)


def document(photo: Pixels, rng: Generator) -> Pixels:
    """Print lines of text and a piece of the photo on paper or on a screen."""
    side = len(photo)
    paper = rng.uniform(0.55, 1.15)
    ink = rng.uniform(-0.1, 0.4)
    if rng.random() < 0.25:
        paper, ink = ink / 2, paper
    letters = np.zeros((2 * side, 2 * side), np.uint8)
    line_height = round(log_uniform(rng, 0.04, 0.25) * side) + 2
    margin = int(rng.integers(side // 2))
    font = int(rng.integers(5))
    for baseline in range(line_height, 2 * side, line_height):
        line = "".join(rng.choice(list(string.ascii_letters + " " * 12), rng.integers(90)))
        cv2.putText(letters, line, (margin, baseline), font, line_height / 40, 255, 1 + line_height // 20, cv2.LINE_AA)
    text = cv2.resize(letters, (side, side), interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)
    tint = np.exp(rng.normal(0, rng.uniform(0, 0.06), 3)).astype(np.float32)
    page = tint * (paper + text * (ink - paper))
    if rng.random() < 0.5:
        figure = np.zeros((side, side), np.float32)
        draw_panel(figure, rng.uniform(0.2, 0.7, 2) * side, 1, rng)
        page += figure[..., None] * (photo - page)
    if rng.random() < 0.6:
        page *= 1 - rng.uniform(0, 0.5) * patches(rng, photo, 1.5, 0)
    return page.clip(0, 1)


def high_key(photo: Pixels, rng: Generator) -> Pixels:
    """Brighten the photo, as snow, a white studio or too long an exposure do."""
    return (rng.uniform(1, 1.4) * power(photo, rng.uniform(0.45, 0.9))).clip(0, 1)


def low_key(photo: Pixels, rng: Generator) -> Pixels:
    """Darken the photo, as dusk or too short an exposure do."""
    return photo * rng.uniform(0.35, 0.9)


def monochrome(photo: Pixels, rng: Generator) -> Pixels:
    """Turn the photo grey, and at times tone it like an old print."""
    warmth = sometimes(rng.uniform(0, 0.2), 0.3, rng)
    return photo.mean(axis=2, keepdims=True) * np.array([1, 1 - warmth / 2, 1 - warmth], np.float32)


def out_of_focus(photo: Pixels, rng: Generator) -> Pixels:
    """Blur the photo around a sharp subject, or all over."""
    blurred = cv2.GaussianBlur(photo, (0, 0), rng.uniform(0.006, 0.04) * len(photo))
    return blurred + patches(rng, photo, 10, rng.uniform(-1.5, 0)) * (photo - blurred)


def walls(photo: Pixels, rng: Generator) -> Pixels:
    """Put part of the photo before plain, shaded walls, which are rare in published photos and look like a veil."""
    side = len(photo)
    room = np.empty_like(photo)
    back_wall = (9 * side, 9 * side)
    further_walls = rng.uniform(0.1, 2, (rng.integers(4), 2)) * side
    for size in [back_wall, *further_walls]:
        colour = rng.uniform(0.3, 0.95) ** 2 * np.exp(rng.normal(0, rng.uniform(0, 0.2), 3))
        draw_panel(room, size, colour.tolist(), rng)
    room = cv2.GaussianBlur(room, (0, 0), rng.uniform(0.5, 2.5))
    shading = 0.7 + 0.4 * patches(rng, photo, 1, 0)
    room = room * shading
    foreground = patches(rng, photo, 50, rng.uniform(-1, 0.3))
    return (room + foreground * (photo - room)).clip(0, 1)


STAGINGS: dict[str, Callable[[Pixels, Generator], Pixels]] = {
    staging.__name__: staging for staging in (on_black, document, high_key, low_key, monochrome, out_of_focus, walls)
}


def stage(photo: Pixels, chances: Mapping[Any, float], rng: Generator) -> Pixels:
    """Apply at most one staging, each with its chance."""
    if not chances:
        return photo
    draw = rng.random()
    for name, chance in chances.items():
        if draw < chance:
            return STAGINGS[name](photo, rng)
        draw -= chance
    return photo
