//! The v1 requests, on an agent's socket.

use std::io::Read;
use std::rc::Rc;

use tokio::io::{AsyncWriteExt, BufReader, BufWriter};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

use super::agent::{Origin, Repeat, ServedAgent, Submission};
use super::fault::{Fault, Result};
use super::run::{LiveRun, Viewer};
use super::store::{Ending, Opening};
use super::wire::{line, read_in_time, read_line, read_request, stamped};
use crate::abi::{Event, Image, MAX_REQUEST_BYTES, Name, Request, SendRequest, check_cwd};
use crate::jsonl::{Fields, Lines, MAX_LINE_BYTES};

/// One connection. A write that fails means that the client has left, which is no error.
pub struct Client {
    pub reader: BufReader<OwnedReadHalf>,
    pub writer: OwnedWriteHalf,
    pub pid: Option<i32>,
}

impl Client {
    pub async fn write(&mut self, lines: &[u8]) {
        let _ = self.writer.write_all(lines).await;
    }

    fn directory(&self) -> Option<String> {
        crate::sys::process::directory_of(self.pid?.cast_unsigned()).ok()?.into_os_string().into_string().ok()
    }
}

pub async fn serve(agent: &Rc<ServedAgent>, client: &mut Client) -> Result<()> {
    match read_request(&mut client.reader, MAX_REQUEST_BYTES).await? {
        Request::Ping => client.write(&line(&Event::Pong {})).await,
        Request::Send(request) => send(agent, *request, client).await?,
        Request::Rows(request) => super::rows::serve(agent, *request, client).await?,
        Request::Resume { session, after } => resume(agent, &session, after, client).await?,
        Request::Cancel { id } => {
            let run = unfinished(agent, &id)?;
            run.halt(Ending::Cancelled);
            client.write(&stamped(&run.ended().await.done(), &id)).await;
        }
        Request::Watch { id } => match agent.earlier(&id)? {
            Some(Repeat::Stored(events)) => client.write(&events).await,
            Some(Repeat::Live(run)) => {
                run.requests.add_attendant();
                attend(&run, client, Viewer::Watcher, false).await;
            }
            None => {
                return Err(Fault::new("ENOENT", format!("`{}` has no run {id}", agent.name)).help("See `agent runs`."));
            }
        },
        Request::Steer { id, input } => {
            let run = unfinished(agent, &id)?;
            if !run.steer(input).await {
                return Err(Fault::new("ENOSYS", format!("`{}` can't be steered", agent.name)));
            }
            client.write(&run.opening.start()).await;
        }
        Request::Approve { .. } => return Err(Fault::invalid("an approval goes on the connection that was asked")),
    }
    Ok(())
}

fn unfinished(agent: &ServedAgent, id: &Name) -> Result<Rc<LiveRun>> {
    agent.run(id).ok_or_else(|| {
        Fault::new("ENOENT", format!("`{}` has no unfinished run {id}", agent.name))
            .help("`agent runs` shows how each run ended.")
    })
}

async fn send(agent: &Rc<ServedAgent>, request: SendRequest, client: &mut Client) -> Result<()> {
    let SendRequest { id, session, scope, cwd, input, ext: mut options } = request;
    check_session(&session)?;
    let images = match &mut options {
        Some(options) => read_images(&mut options.images, client).await?,
        None => Vec::new(),
    };
    if input.contains('\0') {
        return Err(Fault::invalid("the prompt holds a NUL character"));
    }
    // With no `cwd` control file, CortexFS's client sends its sandbox's default, wherever it was run.
    let given = cwd.clone().filter(|cwd| options.is_some() || cwd != "/workspace");
    let cwd = given.or_else(|| client.directory()).or(cwd).unwrap_or_else(|| "/".to_owned());
    check_cwd(&cwd).map_err(|rule| Fault::invalid(format!("bad cwd: {rule}")))?;
    let detach = options.as_ref().is_some_and(|options| options.detach);
    let ends_with_client = options.as_ref().is_some_and(|options| options.ends_with_client);
    let submission = Submission {
        opening: Opening { images, ..Opening::new(id, input, cwd) },
        session,
        scope,
        options,
        origin: Origin::Client,
    };
    match agent.repeat(&submission)? {
        Some(_) if detach => client.write(&submission.opening.start()).await,
        Some(Repeat::Stored(events)) => client.write(&events).await,
        Some(Repeat::Live(run)) => drop(run.stream(&mut client.writer, Viewer::Follower).await),
        None if detach => client.write(&agent.submit(submission)?.0.opening.start()).await,
        None => attend(&agent.submit(submission)?.0, client, Viewer::Sender, ends_with_client).await,
    }
    Ok(())
}

/// Fills in the images from the lines that follow the request, and gives their names.
async fn read_images(images: &mut [Image], client: &mut Client) -> Result<Vec<String>> {
    let mut room = MAX_LINE_BYTES;
    for image in images.iter_mut() {
        let line = read_in_time(&mut client.reader, room).await?;
        room -= line.len();
        image.base64 = String::from_utf8_lossy(line.trim_ascii_end()).into_owned();
    }
    Ok(images.iter().map(|image| image.name.clone()).collect())
}

/// Streams a run to a client that counts among its attendants, and takes that client's approvals.
async fn attend(run: &LiveRun, Client { reader, writer, .. }: &mut Client, viewer: Viewer, ends_with_client: bool) {
    let mut streaming = std::pin::pin!(run.stream(writer, viewer));
    let approvals = async {
        while let Ok(Some(answer)) = read_line(reader, MAX_REQUEST_BYTES).await {
            match serde_json::from_slice(&answer) {
                Ok(Request::Approve { run: of, id, answer }) if of == run.id().as_str() => {
                    run.requests.answer(Some((&id, answer)))
                }
                _ => run.requests.answer(None),
            }
        }
    };
    // A client that has closed only its own direction still gets the rest.
    let has_more = tokio::select! {
        _ = &mut streaming => false,
        () = approvals => true,
    };
    if ends_with_client {
        run.halt(Ending::Cancelled);
    }
    run.requests.lose_attendant();
    if has_more {
        let _ = streaming.await;
    }
}

/// Replays a session's stored events, then follows the runs that it has going.
async fn resume(agent: &ServedAgent, name: &Name, mut after: Option<Name>, client: &mut Client) -> Result<()> {
    check_session(name)?;
    let session = agent.root.session(&agent.name, name);
    if !session.path.is_dir() {
        return Err(
            Fault::new("ENOENT", format!("`{}` has no session `{name}`", agent.name)).help("See `agent sessions`.")
        );
    }
    let live: Vec<_> = agent.runs().into_iter().filter(|run| run.is_in(name)).collect();
    let log = session.events();
    let length = live.first().and_then(|run| run.events_before.get()).unwrap_or_else(|| log.size());
    let file = log.open().map_err(|error| Fault::file("read", &log.0, &error))?;
    let mut writer = BufWriter::new(&mut client.writer);
    let replay = async {
        let (mut input, mut lines) = (file.take(length), Lines::default());
        while let Some(line) = lines.next(&mut input, None)? {
            let stored = line.text.unwrap_or_default();
            let Ok(fields) = Fields::parse(&stored) else { continue };
            match &after {
                Some(cursor) if fields.string("id").as_deref() == Some(cursor) => after = None,
                Some(_) => {}
                None => {
                    writer.write_all(stored.as_bytes()).await?;
                    writer.write_all(b"\n").await?;
                }
            }
        }
        writer.flush().await?;
        for run in live {
            if after.is_none() {
                run.stream(writer.get_mut(), Viewer::Follower).await?;
            } else if after.take_if(|cursor| cursor == run.id()).is_some() {
                run.stream(writer.get_mut(), Viewer::FollowerAfterStart).await?;
            }
        }
        std::io::Result::Ok(())
    };
    replay.await.map_err(|error| Fault::file("replay", &log.0, &error))
}

pub fn check_session(name: &Name) -> Result<()> {
    Name::session(name).map(drop).map_err(|error| Fault::invalid(format!("bad session: {error}")))
}
