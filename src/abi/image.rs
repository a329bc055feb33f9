use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

/// For all the images of one send. In base64 they still fit the longest line that is read.
pub const MAX_IMAGE_BYTES: usize = 11 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    pub name: String,
    pub mime_type: String,
    /// It would not fit a request, so it follows on a line of its own.
    #[serde(skip)]
    pub base64: String,
}

impl Image {
    /// `None` unless the bytes start as one of the formats that models take.
    pub fn new(name: &str, bytes: &[u8]) -> Option<Self> {
        let format = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "png",
            [0xff, 0xd8, 0xff, ..] => "jpeg",
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
            _ => return None,
        };
        Some(Self {
            name: name.to_owned(),
            mime_type: format!("image/{format}"),
            base64: BASE64_STANDARD.encode(bytes),
        })
    }
}
