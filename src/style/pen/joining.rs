//! Joins streamlines that meet end to end. Seeding ends them at tile borders and advection keeps splitting them, which
//! would leave flecks of paper in an even tone.

use glam::Vec2;

use super::layer::Layer;
use super::streamline::Streamline;
use super::tracing::OVERLAP_SAMPLES_PER_NIB;
use crate::error::Result;
use crate::math::smoothstep;
use crate::raster::Grid;

/// How far an endpoint may be ahead of another that it joins, and how far behind. Wide lines may overlap more.
const MAX_GAP_SPACINGS: f32 = 2.0;
const MAX_OVERLAP_SAMPLES: f32 = 4.0;
/// The maximum sideways offset between two endpoints, without and with a guide. That puts them on its lines.
const MAX_LATERAL_OFFSET_SPACINGS: f32 = 0.55;
const MAX_GUIDED_LATERAL_OFFSET_SPACINGS: f32 = 0.4;
/// Two endpoints face each other if the dot product of their tangents is below this.
const MAX_TANGENT_COSINE: f32 = -0.9;
/// The displacement of an end falls to zero along this many points.
const SHIFT_FALLOFF_POINTS: usize = 16;
/// The side of a cell of the spatial index of endpoints.
const INDEX_CELL_SAMPLES: usize = 12;

#[derive(Clone, Copy)]
struct Endpoint {
    line_index: usize,
    is_last: bool,
    position: Vec2,
    /// The outward unit tangent.
    tangent: Vec2,
    /// The link to the next endpoint in the same cell: its index plus 1, or 0 for none.
    next_link: u32,
}

impl Endpoint {
    fn compute_lateral_offset(&self, other: &Self) -> f32 {
        self.tangent.perp_dot(other.position - self.position)
    }
}

/// Shifts endpoints that face each other together, and merges their streamlines.
pub(super) fn join_streamlines(layer: &Layer, lines: &mut Vec<Streamline>) -> Result<()> {
    // For the first and the last point of each line, the line index and the `is_last` of the end to merge with.
    let mut partners = vec![[None; 2]; lines.len()];
    for [first, second] in match_endpoints(layer, lines)? {
        let shift = 0.5 * first.compute_lateral_offset(&second);
        for (endpoint, partner, sign) in [(first, second, 1.0), (second, first, -1.0)] {
            shift_end(
                &mut lines[endpoint.line_index],
                endpoint.is_last,
                first.tangent.perp() * (sign * shift),
            );
            partners[endpoint.line_index][usize::from(endpoint.is_last)] =
                Some((partner.line_index, partner.is_last));
        }
    }
    for line_index in 0..lines.len() {
        // Reversing twice restores the point order, on which the sign of the per-line wobble depends.
        for end in [1, 0] {
            absorb_chain(lines, line_index, partners[line_index][end], &partners);
            lines[line_index].reverse();
        }
    }
    lines.retain(|line| !line.points.is_empty());
    Ok(())
}

/// Returns pairs of endpoints that face each other. Each endpoint is in at most one pair.
fn match_endpoints(layer: &Layer, lines: &[Streamline]) -> Result<Vec<[Endpoint; 2]>> {
    let max_lateral_offset = if layer.guide.is_some() {
        MAX_GUIDED_LATERAL_OFFSET_SPACINGS
    } else {
        MAX_LATERAL_OFFSET_SPACINGS
    };
    let convert_to_cells = |position: Vec2| (position + 0.5) / INDEX_CELL_SAMPLES as f32 - 0.5;
    let mut endpoints = Vec::new();
    // The head of each cell's linked list of endpoints.
    let mut head_links = Grid::<u32>::zeroed(layer.cells.size.div_ceil(INDEX_CELL_SAMPLES))?;
    for (line_index, line) in lines.iter().enumerate() {
        for is_last in [false, true] {
            let (position, tangent) = line.get_tip(is_last);
            if layer.is_mobile(position) {
                let cell = head_links.find_nearest_index(convert_to_cells(position));
                let next_link =
                    std::mem::replace(&mut head_links.values[cell], endpoints.len() as u32 + 1);
                endpoints.push(Endpoint { line_index, is_last, position, tangent, next_link });
            }
        }
    }
    let follow_link = |link: u32| (link as usize).checked_sub(1);
    let iter_list = |head_link| {
        std::iter::successors(follow_link(head_link), |&index| {
            follow_link(endpoints[index].next_link)
        })
    };

    let mut is_matched = vec![false; endpoints.len()];
    let mut pairs = Vec::new();
    for (index, endpoint) in endpoints.iter().enumerate() {
        if is_matched[index] {
            continue;
        }
        let Endpoint { line_index, position, tangent, .. } = *endpoint;
        let cell = layer.cells.sample_nearest(position);
        let max_overlap =
            MAX_OVERLAP_SAMPLES + 2.0 * OVERLAP_SAMPLES_PER_NIB * (cell.width() - 1.0).max(0.0);
        let measure_candidate = |other_index: usize| {
            let other = &endpoints[other_index];
            let lateral_distance = endpoint.compute_lateral_offset(other).abs();
            let is_candidate = lateral_distance < max_lateral_offset * cell.spacing()
                && tangent.dot(other.tangent) < MAX_TANGENT_COSINE
                && (-max_overlap..MAX_GAP_SPACINGS * cell.spacing())
                    .contains(&tangent.dot(other.position - position))
                && other.line_index != line_index
                && !is_matched[other_index];
            is_candidate.then_some((other_index, lateral_distance))
        };
        let (nearby_links, _) = head_links.get_corners(convert_to_cells(position));
        let best_match = nearby_links
            .into_iter()
            .flat_map(iter_list)
            .filter_map(measure_candidate)
            .min_by(|(_, a), (_, b)| a.total_cmp(b));
        if let Some((other_index, _)) = best_match {
            is_matched[index] = true;
            is_matched[other_index] = true;
            pairs.push([*endpoint, endpoints[other_index]]);
        }
    }
    Ok(pairs)
}

/// Displaces the first or the last point of `line` by `shift`, and the points near it by less.
fn shift_end(line: &mut Streamline, is_last: bool, shift: Vec2) {
    let point_count = SHIFT_FALLOFF_POINTS.min(line.points.len());
    for offset in 0..point_count {
        let index = line.get_index_from_tip(is_last, offset);
        line.points[index] += shift * smoothstep(point_count as f32, 0.0, offset as f32);
    }
}

/// Appends the line that `partner` names to the one at `line_index`, then the partner of its other end, and so on. An
/// appended line is left without points.
fn absorb_chain(
    lines: &mut [Streamline],
    line_index: usize,
    mut partner: Option<(usize, bool)>,
    partners: &[[Option<(usize, bool)>; 2]],
) {
    // A line with a lower index has already absorbed what it could.
    while let Some((other_index, is_last)) = partner
        && other_index > line_index
        && let Ok([line, other]) = lines.get_disjoint_mut([line_index, other_index])
        && !(line.points.is_empty() || other.points.is_empty())
        && line.points.len() + other.points.len() < Streamline::MAX_POINT_COUNT
    {
        if is_last {
            other.reverse();
        }
        line.append(other);
        partner = partners[other_index][usize::from(!is_last)];
    }
}
