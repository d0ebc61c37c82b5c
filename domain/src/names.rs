//! Text that has been checked once, where it came in.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::str::FromStr;

use email_address::{EmailAddress, Options};
use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;

use crate::{Invalid, invalid, quoted};

macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $tidy:expr, $check:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                let text = $tidy(text);
                $check(&text).map(|()| Self(text.into()))
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

checked_text!(
    /// What identifies a person, account, cluster, queue or allocation.
    Name,
    Name::as_seen,
    check_name
);
checked_text!(
    /// One line for people to read, such as a person's full name.
    Title,
    str::trim,
    |text| check_line(text, 200)
);
checked_text!(
    /// A centre's part of the portal's addresses.
    Slug,
    str::trim,
    check_slug
);
checked_text!(
    /// A bare mail address.
    Email,
    Name::as_seen,
    check_email
);

impl Name {
    /// Says whether a scheduler would read this text as a name and nothing more.
    pub fn is_plain(text: &str) -> bool {
        text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.@-".contains(c))
    }

    /// Refuses a name that Bursar could not give to a scheduler.
    pub fn require_plain(&self) -> Result<(), Invalid> {
        Self::is_plain(&self.0).then_some(()).ok_or_else(|| {
            invalid!(
                "the scheduler cannot take {}; give one name, of letters, digits and _.@-",
                quoted(&self.0)
            )
        })
    }

    /// Names are compared by this, so neither letter case nor the way in which a character is encoded makes two of one.
    pub fn key(&self) -> String {
        Self::key_of(&self.0)
    }

    pub fn key_of(text: &str) -> String {
        if text.is_ascii() {
            return text.trim().to_ascii_lowercase();
        }
        let nfkc = ComposingNormalizerBorrowed::new_nfkc();
        nfkc.normalize(&nfkc.normalize(&Self::as_seen(text)).to_lowercase()).trim().to_owned()
    }

    /// The text without the invisible characters that pasting brings along, and with its accents composed.
    pub fn as_seen(text: &str) -> Cow<'_, str> {
        if text.is_ascii() {
            return text.trim().into();
        }
        const BLANK_BRAILLE: char = '\u{2800}';
        let invisible = CodePointSetData::new::<DefaultIgnorableCodePoint>();
        let visible: String =
            text.chars().filter(|each| !invisible.contains(*each) && *each != BLANK_BRAILLE).collect();
        ComposingNormalizerBorrowed::new_nfc().normalize(visible.trim()).into_owned().into()
    }
}

fn check_line(text: &str, most_characters: usize) -> Result<(), Invalid> {
    if text.is_empty() {
        Err(invalid!("this cannot be empty"))
    } else if text.chars().nth(most_characters).is_some() {
        Err(invalid!("{} is longer than {most_characters} characters", quoted(text)))
    } else if text.contains(char::is_control) {
        Err(invalid!("{} contains a line break or another control character", quoted(text)))
    } else if text.contains(char::REPLACEMENT_CHARACTER) {
        Err(invalid!("{} is not UTF-8; save the file as UTF-8", quoted(text)))
    } else {
        Ok(())
    }
}

fn check_name(text: &str) -> Result<(), Invalid> {
    // A browser would take these for a step in the path.
    if text == "." || text == ".." {
        return Err(invalid!("{} cannot be a name", quoted(text)));
    }
    check_line(text, 128)
}

fn check_slug(text: &str) -> Result<(), Invalid> {
    const PORTAL_PATHS: [&str; 5] = ["api", "assets", "healthz", "metrics", "operator"];
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if !(1..=40).contains(&text.len()) || !text.chars().all(allowed) || text.starts_with('-') {
        Err(invalid!("{} cannot be a short name; use up to 40 of a-z, 0-9 and -", quoted(text)))
    } else if PORTAL_PATHS.contains(&text) {
        Err(invalid!("{} is kept for Bursar's own addresses; choose another short name", quoted(text)))
    } else {
        Ok(())
    }
}

fn check_email(text: &str) -> Result<(), Invalid> {
    check_line(text, 254)?;
    EmailAddress::parse_with_options(text, Options::default().without_display_text())
        .map(drop)
        .map_err(|_| invalid!("{} is not an email address like ada@example.edu", quoted(text)))
}
