//! Fourier transforms, whose error goes by a norm of the result, and their frequencies and windows.

use tch::Tensor;

use super::entry::{elementary, stable};
use super::{Entry, Terms};

const TRANSFORMS: &str = "_fft_c2c _fft_c2r _fft_r2c fft_fft fft_fft2 fft_fftn fft_ifft fft_ifft2 fft_ifftn fft_irfft \
    fft_irfft2 fft_irfftn fft_rfft fft_rfft2 fft_rfftn";

pub(super) fn entries() -> Vec<Entry> {
    vec![
        stable(Terms::LongestDim, TRANSFORMS)
            .normwise(|of| of.sizes.square().mean(None).sqrt() * of.gathered)
            .blending(),
        elementary(3.0, "fft_fftfreq fft_rfftfreq"),
        // Towards its ends, a window is a difference of numbers near 1.
        stable(Terms::One, "bartlett_window blackman_window hamming_window hann_window kaiser_window")
            .normwise(|of| Tensor::from(2.0 * of.gathered)),
    ]
}
