//! Who answers an event's questions about files.

use std::time::Instant;

use seamgate_effects::Place;
use seamgate_keep::RunMemory;
use seamgate_world::{NoOwnWork, World};
use serde_json::{Value, json};

use super::{Answers, Blind, Machine, Playback, Question, Witness};
use crate::vocabulary::Event;

pub(crate) enum FactSource<'a> {
    Here,
    /// This machine, with its answers kept for a server.
    Witnessed(Box<Witness<'a>>),
    /// What a client has told of its own.
    Told(Playback<'a>),
    Blind,
}

impl<'a> FactSource<'a> {
    /// `has_run` says whether the run that holds the event's own work has begun.
    pub(crate) fn of(
        event: &'a Event,
        place: &Place,
        has_run: bool,
        is_for_server: bool,
        deadline: Instant,
        recall: Option<&'a RunMemory<'a>>,
    ) -> Self {
        match (&event.client, event.client_report()) {
            (Some(client), Some(told)) => {
                // A client that asks of its own accord knows neither the run's root nor its work.
                let is_sound = |(question, answer): (&Question, &Value)| {
                    !question.is_about_loss()
                        || told.place.root == place.root && answer["Ok"]["items"] == json!([])
                };
                let doubts = !told.is_informed && has_run && !client.facts.iter().all(is_sound);
                Self::Told(Playback::new(&client.facts).doubting_loss(doubts))
            }
            (Some(_), None) => Self::Blind,
            (None, _) if is_for_server => Self::Witnessed(Box::new(Witness::new(
                World::new(place, deadline, &NoOwnWork)
                    .recalling(recall.map_or(&NoOwnWork, |own| own)),
                Answers::new(),
            ))),
            (None, _) => Self::Here,
        }
    }

    pub(crate) fn machine(&self) -> Option<&dyn Machine> {
        match self {
            Self::Here => None,
            Self::Witnessed(witness) => Some(&**witness),
            Self::Told(playback) => Some(playback),
            Self::Blind => Some(&Blind),
        }
    }

    /// What a server is to be told.
    pub(crate) fn answers(&self) -> Answers {
        match self {
            Self::Witnessed(witness) => witness.answers.take(),
            Self::Told(playback) => playback.answers.clone(),
            Self::Here | Self::Blind => Answers::new(),
        }
    }
}
