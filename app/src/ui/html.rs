//! Markup that has already been rendered.
//!
//! A Leptos view has a type as deep as its markup, and erasing that type with `AnyView` compiles all the code that a
//! browser would need for it. Pages only need the text, so [`html!`] renders each view at once, which builds far faster.

use leptos::attr::Attribute;
use leptos::attr::any_attribute::AnyAttribute;
use leptos::children::{ChildrenOptContainer, ToChildren};
use leptos::tachys::hydration::Cursor;
use leptos::tachys::view::add_attr::AddAnyAttr;
use leptos::tachys::view::{Position, PositionState, Render, RenderHtml};

/// Takes the syntax of Leptos's `view!`, and returns [`Html`].
macro_rules! html {
    ($($markup:tt)*) => {{
        // The rest of Leptos's prelude would shadow names like `Error` and `Action` within the markup.
        #[allow(unused_imports)]
        use ::leptos::prelude::{
            AriaAttributes as _, ClassAttribute as _, CustomAttribute as _, ElementChild as _,
            GlobalAttributes as _, InnerHtmlAttribute as _, StyleAttribute as _,
        };
        $crate::ui::html::Html::of(::leptos::view! { $($markup)* })
    }};
}
pub(crate) use html;

/// Only rendering a view can make one, so all the text in it has been escaped. Another view embeds it as it is.
#[derive(Default)]
pub(crate) struct Html(String);

impl Html {
    /// Renders a view. A string is a view too, and is escaped.
    pub(crate) fn of(view: impl RenderHtml) -> Self {
        // `to_html` would also compile a length estimate for every type in the view.
        let (mut markup, escape, mark_branches) = (String::new(), true, false);
        view.to_html_with_buf(&mut markup, &mut Position::FirstChild, escape, mark_branches, Vec::new());
        Self(markup)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<Pieces: IntoIterator<Item = Html>>(pieces: Pieces) -> Self {
        Self(pieces.into_iter().map(|piece| piece.0).collect())
    }
}

/// Lets a component take `children: Html`.
impl<Children: FnOnce() -> View, View: RenderHtml> ToChildren<Children> for Html {
    fn to_children(children: Children) -> Self {
        Self::of(children())
    }
}

/// Leptos passes a lone piece of text in this wrapper instead of a closure.
impl<Text: RenderHtml> ToChildren<ChildrenOptContainer<Text>> for Html {
    fn to_children(text: ChildrenOptContainer<Text>) -> Self {
        Self::of(text.0)
    }
}

impl RenderHtml for Html {
    type AsyncOutput = Self;
    type Owned = Self;

    const MIN_LENGTH: usize = 0;

    fn to_html_with_buf(
        self,
        markup: &mut String,
        position: &mut Position,
        _: bool,
        _: bool,
        _: Vec<AnyAttribute>,
    ) {
        markup.push_str(&self.0);
        *position = Position::NextChild;
    }

    fn dry_resolve(&mut self) {}

    async fn resolve(self) -> Self {
        self
    }

    fn hydrate<const FROM_SERVER: bool>(self, _: &Cursor, _: &PositionState) {}

    fn into_owned(self) -> Self {
        self
    }
}

/// Leptos requires this of every view, but only calls it in a browser, where `Html` never is.
impl Render for Html {
    type State = ();

    fn build(self) {}

    fn rebuild(self, (): &mut ()) {}
}

impl AddAnyAttr for Html {
    type Output<Added: Attribute> = Self;

    fn add_any_attr<Added: Attribute>(self, _: Added) -> Self {
        unreachable!("rendered markup takes no more attributes; give the component a property instead")
    }
}
