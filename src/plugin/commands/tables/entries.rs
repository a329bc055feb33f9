//! The flags that `agent messages` and `agent events` share.

use nu_protocol::{PipelineData, Signature, SyntaxShape, Type};

use crate::app::Result;
use crate::app::tables::{self, EntriesRequest};
use crate::history::{Form, Log, Query};
use crate::plugin::arguments::Arguments;
use crate::plugin::selection::{SelectionFlags, session_request};

pub fn signature(base: Signature) -> Signature {
    base.agent_arg()
        .session_flag()
        .all_flag()
        .named("last", SyntaxShape::Int, "Only the last N that match, from each session.", Some('n'))
        .named("grep", SyntaxShape::String, "Only those whose text matches this regex.", Some('g'))
        .switch("follow", "Keep giving rows as they are stored, until Ctrl-C.", Some('f'))
        .switch("strict", "Fail on a damaged line, instead of warning.", None)
        .shelf_flags()
        .input_output_type(Type::Any, Type::table())
}

pub fn request(args: &Arguments, input: PipelineData, log: Log, with_data: bool) -> Result<EntriesRequest> {
    let query = Query {
        log,
        kind: args
            .get::<String>(log.kind_field())?
            .map(|kind| if log == Log::Messages { kind.to_lowercase() } else { kind }),
        search: args.given("grep")?.map(tables::search).transpose()?,
        last: args.count("last")?,
        form: if with_data { Form::Data } else { Form::Text },
        thorough: args.switch("strict"),
    };
    Ok(EntriesRequest { query, follows: args.switch("follow"), sessions: session_request(args, input)? })
}
