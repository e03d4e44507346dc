"""The four metrics of LowAux's benchmark, on values from 0 to 255. An undefined value is None."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..pictures import Pixels

METRICS = ("psnr", "ssim", "ncc", "lmse")
LOWER_IS_BETTER = {"lmse"}
IDENTICAL_PSNR = 100.0
SSIM_WINDOW = 7
LMSE_STRIDE = 10  # a window is two strides wide


class Scores(NamedTuple):
    psnr: float
    ssim: float | None
    ncc: float | None
    lmse: float | None
    flag: str = ""
    """`pooled`: a channel had no error, so PSNR pools the channels. `identical`: none had."""


def _planes(pixels: Pixels) -> list[Pixels]:
    """The channels as float32, from 0 to 255."""
    if pixels.dtype.kind == "f":
        return list(cv2.split(pixels.astype(np.float32, copy=False).clip(0, 1) * np.float32(255)))
    return [np.divide(plane, np.iinfo(pixels.dtype).max // 255, dtype=np.float32) for plane in cv2.split(pixels)]


def _mean(values: Pixels) -> float:
    """Not OpenCV's sum, whose last bit can differ from one process to the next."""
    return float(values.mean(dtype=np.float64))


def _decibels(mse: float) -> float:
    return 10 * math.log10(255**2 / mse)


def psnr(predicted: list[Pixels], target: list[Pixels], pooled: bool) -> tuple[float, str]:
    """The mean of the channels' PSNRs or the PSNR of their mean error, and a flag."""
    errors = [cv2.norm(p, t, cv2.NORM_L2SQR) / t.size for p, t in zip(predicted, target, strict=True)]
    if not any(errors):
        return IDENTICAL_PSNR, "identical"
    if pooled or not all(errors):
        return _decibels(sum(errors) / len(errors)), "" if pooled else "pooled"
    return sum(map(_decibels, errors)) / len(errors), ""


def _ssim(predicted: Pixels, target: Pixels) -> float:
    def local_mean(plane: Pixels) -> Pixels:
        margin = SSIM_WINDOW // 2
        return cv2.blur(plane, (SSIM_WINDOW, SSIM_WINDOW))[margin:-margin, margin:-margin]

    # In terms of the sum and the difference of the pictures: with a = mean(sum)² and b = mean(difference)²,
    # 4·μp·μt = a − b and 2·(μp² + μt²) = a + b; the same holds for variances. Centring keeps float32 exact enough.
    total, difference = predicted + target - 255, predicted - target
    mean_total, b = local_mean(total), np.square(local_mean(difference))
    a = np.square(mean_total + 255) + 2 * (0.01 * 255) ** 2
    sample = SSIM_WINDOW**2 / (SSIM_WINDOW**2 - 1)
    spread = local_mean(np.square(total, out=total)) - np.square(mean_total) + 2 * (0.03 * 255) ** 2 / sample
    deviation = local_mean(np.square(difference, out=difference)) - b
    return _mean((a - b) * (spread - deviation) / ((a + b) * (spread + deviation)))


def ssim(predicted: list[Pixels], target: list[Pixels]) -> float | None:
    """scikit-image's default (7×7 uniform window, sample covariance), averaged over the channels."""
    return None if min(target[0].shape) < SSIM_WINDOW else sum(map(_ssim, predicted, target)) / len(target)


def ncc(predicted: list[Pixels], target: list[Pixels]) -> float | None:
    """Pearson's correlation over all values."""
    p, t = np.concatenate(predicted), np.concatenate(target)
    if p.min() == p.max() or t.min() == t.max():
        return None
    p -= _mean(p)
    t -= _mean(t)
    return _mean(p * t) * p.size / (cv2.norm(p) * cv2.norm(t))


def _window_sums(plane: Pixels) -> Pixels:
    corners = cv2.integral(plane, sdepth=cv2.CV_64F)[::LMSE_STRIDE, ::LMSE_STRIDE]
    rows = corners[2:] - corners[:-2]
    sums: Pixels = rows[:, 2:] - rows[:, :-2]
    return sums


def lmse(predicted: list[Pixels], target: list[Pixels]) -> float | None:
    """The error left in 20×20 windows once each is scaled at its best, relative to the target's energy."""
    error = energy = 0.0
    for p, t in zip(predicted, target, strict=True):
        pp, pt, tt = _window_sums(p * p), _window_sums(p * t), _window_sums(t * t)
        explained = np.divide(pt * pt, pp, out=np.zeros_like(pp), where=pp > 1e-5)
        error += float((tt - explained).clip(min=0).sum())
        energy += float(tt.sum())
    return error / energy if energy else None


def score(prediction: Pixels, target: Pixels, pooled: bool = False) -> Scores:
    """A float prediction is clipped to [0, 1], and not rounded."""
    predicted, wanted = _planes(prediction), _planes(target)
    decibels, flag = psnr(predicted, wanted, pooled)
    return Scores(decibels, ssim(predicted, wanted), ncc(predicted, wanted), lmse(predicted, wanted), flag)


def removal_errors(prediction: Pixels, target: Pixels, mixed: Pixels) -> tuple[float, float]:
    """The MSE in two parts: under-removal, which is on the input's side of the target, and over-removal, the rest."""
    under = over = 0.0
    for p, t, m in zip(_planes(prediction), _planes(target), _planes(mixed), strict=True):
        error = p - t
        left = error * (error * (m - t) > 0)
        under, over = under + cv2.norm(left, cv2.NORM_L2SQR), over + cv2.norm(error, left, cv2.NORM_L2SQR)
    return under / target.size, over / target.size
