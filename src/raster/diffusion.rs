//! Edge-preserving blurs, by diffusion with Tukey's biweight as the conductance.

use super::Grid;
use crate::error::Result;
use crate::geometry::Size;
use crate::runtime::vectorized;

impl Grid {
    /// Applies a joint edge-preserving blur: one horizontal and one vertical diffusion step for each of `strides`. Each
    /// guide is paired with its edge threshold: the difference in the guide at which diffusion stops.
    pub fn blur_guided(self, guides: &[(&Grid, f32)], strides: &[usize]) -> Result<Self> {
        self.diffuse(None, guides, strides)
    }

    /// Anisotropic diffusion: [`Grid::blur_guided`] with the grid itself as one more guide, whose threshold is
    /// `edge_threshold`. Fine texture fades in the first steps, so it does not block the later ones.
    pub fn smooth_preserving_edges(
        self,
        edge_threshold: f32,
        guides: &[(&Grid, f32)],
        strides: &[usize],
    ) -> Result<Self> {
        self.diffuse(Some(edge_threshold), guides, strides)
    }

    /// Works row by row, so that the fluxes stay in the cache.
    fn diffuse(
        mut self,
        own_threshold: Option<f32>,
        guides: &[(&Grid, f32)],
        strides: &[usize],
    ) -> Result<Self> {
        let Size { width, height } = self.size;
        let mut flux = vec![0.0; width];
        let max_stride = strides.iter().copied().max().unwrap_or(0);
        // The vertical fluxes of the last `stride` rows, which the rows below them have yet to receive.
        let mut ring = Self::zeroed(Size::new(width, max_stride))?.values;
        vectorized!(for &stride in strides {
            if stride < width {
                let flux = &mut flux[..width - stride];
                for start in (0..height).map(|y| y * width) {
                    self.compute_flux(own_threshold, guides, [start, start + stride], flux);
                    let row = &mut self.values[start..][..width];
                    for (value, flux) in row.iter_mut().zip(&*flux) {
                        *value += flux;
                    }
                    for (value, flux) in row[stride..].iter_mut().zip(&*flux) {
                        *value -= flux;
                    }
                }
            }
            ring.fill(0.0);
            for y in 0..height {
                if y + stride < height {
                    self.compute_flux(
                        own_threshold,
                        guides,
                        [y * width, (y + stride) * width],
                        &mut flux,
                    );
                } else {
                    flux.fill(0.0);
                }
                let pending = &mut ring[y % stride * width..][..width];
                for ((value, pending), &flux) in
                    self.values[y * width..][..width].iter_mut().zip(pending).zip(&flux)
                {
                    *value = *value + flux - std::mem::replace(pending, flux);
                }
            }
        });
        Ok(self)
    }

    /// Fills `flux` with what the cells from index `start` receive from the cells from index `neighbor_start`.
    #[inline(always)]
    fn compute_flux(
        &self,
        own_threshold: Option<f32>,
        guides: &[(&Grid, f32)],
        [start, neighbor_start]: [usize; 2],
        flux: &mut [f32],
    ) {
        // `flux` holds the square root of the conductance until the last loop.
        flux.fill(1.0);
        for (guide, edge_threshold) in
            guides.iter().copied().chain(own_threshold.map(|threshold| (self, threshold)))
        {
            let inverse_threshold = 1.0 / edge_threshold;
            for ((root, center), neighbor) in
                flux.iter_mut().zip(&guide.values[start..]).zip(&guide.values[neighbor_start..])
            {
                let step = (neighbor - center) * inverse_threshold;
                *root -= step * step;
            }
        }
        for ((flux, center), neighbor) in
            flux.iter_mut().zip(&self.values[start..]).zip(&self.values[neighbor_start..])
        {
            let root = if *flux > 0.0 { *flux } else { 0.0 };
            *flux = 0.25 * root * root * (neighbor - center);
        }
    }
}
