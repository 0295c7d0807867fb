//! Groups the channels of an EXR into layers, and selects the layer that is the main image.

use bstr::ByteSlice;
use exr::meta::MetaData;
use exr::meta::attribute::Text;

use crate::error::{Error, Result};

pub(super) struct Channel {
    /// The last dot-separated component of the channel name.
    pub base_name: String,
    /// `base_name` in uppercase, abbreviated to R, G, B or A if it spells out one of those.
    pub role: String,
    /// The index in the part's channel list.
    pub index: usize,
}

/// The channels of one part whose names differ only in the last component.
pub(super) struct Layer {
    pub name: String,
    /// `name` without the view.
    stem: String,
    /// The view of a stereo file, if it is not the main one.
    other_view: Option<String>,
    /// Whether the layer's channel names have no prefix, or it is the only layer of a part in a multipart file.
    is_primary_in_part: bool,
    pub part_index: usize,
    pub channels: Vec<Channel>,
}

/// The mapping from a layer's channels to the samples of a pixel.
pub(super) struct PixelLayout {
    /// The index of the source channel of each sample. `None` leaves the sample zero, as for blue in a UV layer.
    pub sources: Vec<Option<usize>>,
    pub color_count: usize,
    /// Whether red, green and blue hold RY, Y and BY.
    pub is_luminance_chroma: bool,
    pub ambiguity_error: Option<Error>,
}

pub(super) struct Layers {
    /// In file order. Never empty.
    pub all: Vec<Layer>,
}

/// The names of render passes before Blender 5.0, and from that version on.
const BLENDER_PASS_NAMES: [[&str; 2]; 18] = [
    ["AO", "Ambient Occlusion"],
    ["DiffCol", "Diffuse Color"],
    ["DiffDir", "Diffuse Direct"],
    ["DiffInd", "Diffuse Indirect"],
    ["Emit", "Emission"],
    ["Env", "Environment"],
    ["GlossCol", "Glossy Color"],
    ["GlossDir", "Glossy Direct"],
    ["GlossInd", "Glossy Indirect"],
    ["GreasePencil", "Grease Pencil"],
    ["IndexMA", "Material Index"],
    ["IndexOB", "Object Index"],
    ["TransCol", "Transmission Color"],
    ["TransDir", "Transmission Direct"],
    ["TransInd", "Transmission Indirect"],
    ["Transp", "Transparent"],
    ["VolumeDir", "Volume Direct"],
    ["VolumeInd", "Volume Indirect"],
];

/// Returns `layer_name` with its pass renamed to or from Blender 5's name, as in `ViewLayer.IndexOB` and
/// `ViewLayer.Object Index`. In a stereo file, the name of a view may follow the pass.
fn translate_blender_name(layer_name: &str) -> Option<String> {
    let mut components: Vec<_> = layer_name.split('.').collect();
    let (index, alias) = components.iter().enumerate().rev().find_map(|(index, component)| {
        let &[old, new] = BLENDER_PASS_NAMES.iter().find(|names| names.contains(component))?;
        Some((index, if *component == old { new } else { old }))
    })?;
    components[index] = alias;
    Some(components.join("."))
}

/// Names are UTF-8, or in old files Latin-1.
fn decode_name(text: &Text) -> String {
    text.bytes().to_str().map_or_else(|_| text.to_string(), str::to_owned)
}

impl Layers {
    pub fn from_metadata(metadata: &MetaData) -> Result<Self> {
        let mut all: Vec<Layer> = Vec::new();
        let attributes = metadata.headers.iter().map(|header| &header.own_attributes);
        let views = attributes.flat_map(|attributes| {
            attributes.multi_view_names.iter().flatten().chain(&attributes.view_name)
        });
        let views: Vec<_> = views.map(decode_name).collect();
        for (part_index, header) in metadata.headers.iter().enumerate() {
            let attributes = &header.own_attributes;
            let first_layer = all.len();
            let part_name = attributes.layer_name.as_ref().map(decode_name).unwrap_or_default();
            for (index, channel) in header.channels.list.iter().enumerate() {
                let full_name = decode_name(&channel.name);
                let (name, base_name) =
                    full_name.rsplit_once('.').unwrap_or((&part_name, &full_name));
                let existing = (first_layer..all.len()).find(|&index| all[index].name == name);
                let layer_index = existing.unwrap_or_else(|| {
                    all.push(Layer::new(
                        name,
                        part_index,
                        attributes.view_name.as_ref().map(decode_name),
                        &views,
                    ));
                    all.len() - 1
                });
                all[layer_index].is_primary_in_part |= !full_name.contains('.');
                all[layer_index].channels.push(Channel::new(base_name, index));
            }
            if let ([only], true) = (&mut all[first_layer..], metadata.headers.len() > 1) {
                only.is_primary_in_part = true;
            }
        }
        if all.is_empty() {
            Err(Error::damaged("the EXR has no channels"))
        } else {
            Ok(Self { all })
        }
    }

    fn find_unique(&self, predicate: impl Fn(&Layer) -> bool) -> Option<&Layer> {
        let mut matching = self.all.iter().filter(|layer| predicate(layer));
        matching.next().filter(|_| matching.next().is_none())
    }

    /// Returns the only layer whose name ends in the component `base_name`, or else the only such layer in the main
    /// view.
    fn find_by_last_component(&self, base_name: &str) -> Option<&Layer> {
        let has_last_component = |name: &str| name.rsplit('.').next() == Some(base_name);
        self.find_unique(|layer| has_last_component(&layer.name)).or_else(|| {
            self.find_unique(|layer| layer.other_view.is_none() && has_last_component(&layer.stem))
        })
    }

    fn find_plain_rgb(&self) -> Option<&Layer> {
        self.find_unique(|layer| {
            layer.other_view.is_none()
                && ["", "rgb", "rgba"].contains(&&*layer.stem)
                && layer.find_channels(&RGB_ROLES).is_some()
        })
    }

    /// Returns the layer `requested_name`. The default is, in the main view: plain RGB, the only `Combined` layer,
    /// the first part with color, or the only layer with color. If none exists, returns the first layer and an
    /// ambiguity error.
    pub fn select(&self, requested_name: Option<&str>) -> Result<(&Layer, Option<Error>)> {
        let create_selection_error = |problem: &str| {
            Error::format(match self.list_names().join(", ") {
                names if names.is_empty() => {
                    "the EXR has no named layers; omit the :LAYER suffix".into()
                }
                names => format!("{problem}; choose with FILE:LAYER from [{names}]"),
            })
        };
        if let Some(name) = requested_name {
            let find_by_name = |name: &str| {
                self.find_unique(|layer| layer.name == name)
                    .or_else(|| self.find_by_last_component(name))
            };
            return find_by_name(name)
                .or_else(|| find_by_name(&translate_blender_name(name)?))
                .map(|layer| (layer, None))
                .ok_or_else(|| create_selection_error(&format!("no single layer is {name}")));
        }
        let is_main_view_color = |layer: &Layer| layer.other_view.is_none() && layer.has_color();
        let found = (self.find_plain_rgb().or_else(|| self.find_by_last_component("Combined")))
            .or_else(|| {
                self.all.iter().find(|layer| layer.is_primary_in_part && is_main_view_color(layer))
            })
            .or_else(|| self.find_unique(is_main_view_color))
            .or_else(|| self.find_unique(|_| true));
        Ok(found.map_or_else(
            || (&self.all[0], Some(create_selection_error("the EXR has several layers"))),
            |layer| (layer, None),
        ))
    }

    fn list_names(&self) -> Vec<String> {
        self.all.iter().map(|layer| layer.name.clone()).filter(|name| !name.is_empty()).collect()
    }

    /// Returns the layer names among which a render pass must choose. Empty if the default layer is unambiguous.
    pub fn list_pass_candidates(&self) -> Vec<String> {
        let has_combined_pass = self.all.iter().any(|layer| layer.stem.ends_with("Combined"));
        if self.all.len() > 1 && (has_combined_pass || self.find_plain_rgb().is_none()) {
            self.list_names()
        } else {
            Vec::new()
        }
    }
}

impl Channel {
    fn new(base_name: &str, index: usize) -> Self {
        let mut role = base_name.to_uppercase();
        if ["RED", "GREEN", "BLUE", "ALPHA"].contains(&&*role) {
            role.truncate(1);
        }
        Self { base_name: base_name.into(), role, index }
    }
}

const RGB_ROLES: [&str; 3] = ["R", "G", "B"];
const LUMINANCE_CHROMA_ROLES: [&str; 3] = ["RY", "Y", "BY"];

impl Layer {
    /// The first of `views` is the main view. A layer's view is `part_view`, or else the last component of `name`.
    fn new(name: &str, part_index: usize, part_view: Option<String>, views: &[String]) -> Self {
        let (stem, last) = name.rsplit_once('.').unwrap_or(("", name));
        let view_in_name = views.iter().find(|view| *view == last).cloned();
        let stem = if view_in_name.is_some() { stem } else { name }.into();
        let other_view = part_view.or(view_in_name).filter(|view| Some(view) != views.first());
        Self {
            name: name.into(),
            stem,
            other_view,
            is_primary_in_part: false,
            part_index,
            channels: Vec::new(),
        }
    }

    pub fn format_channel_name(&self, channel: &Channel) -> String {
        let components =
            [&self.stem, self.other_view.as_deref().unwrap_or_default(), &channel.base_name];
        components
            .into_iter()
            .filter(|component| !component.is_empty())
            .collect::<Vec<_>>()
            .join(".")
    }

    /// Returns the index of the channel with each of `roles`, or `None` if any is missing.
    fn find_channels(&self, roles: &[&str]) -> Option<Vec<usize>> {
        let find_index =
            |role| Some(self.channels.iter().find(|channel| channel.role == role)?.index);
        roles.iter().map(|&role| find_index(role)).collect()
    }

    fn has_color(&self) -> bool {
        self.find_channels(&RGB_ROLES).is_some()
            || (self.find_channels(&["Y"]).is_some() && self.find_channels(&["X"]).is_none())
    }

    pub fn get_pixel_layout(&self) -> PixelLayout {
        let layouts: [&[&str]; 7] = [
            &RGB_ROLES,
            &["X", "Y", "Z"],
            &["U", "V"],
            &["R", "G"],
            &["X", "Y"],
            &LUMINANCE_CHROMA_ROLES,
            &["Y"],
        ];
        let found = layouts.iter().find_map(|roles| self.find_channels(roles));
        let ambiguity_error = (found.is_none() && self.channels.len() > 1).then(|| {
            Error::format(format!(
                "layer {} has several channels, but no colour or vector channels",
                self.name
            ))
        });
        let found = found.unwrap_or_else(|| vec![self.channels[0].index]);
        let color_count = if found.len() == 1 { 1 } else { 3 };
        let mut sources: Vec<_> = (0..color_count).map(|index| found.get(index).copied()).collect();
        sources.extend(
            self.find_channels(&["A"]).filter(|alpha| *alpha != found).map(|alpha| Some(alpha[0])),
        );
        PixelLayout {
            sources,
            color_count,
            is_luminance_chroma: self.find_channels(&LUMINANCE_CHROMA_ROLES) == Some(found),
            ambiguity_error,
        }
    }
}
