//! The domain's enums under their GraphQL names.

macro_rules! mirror {
    ($($(#[doc = $doc:literal])* $name:ident = $remote:literal { $($variant:ident: $meaning:literal,)* })*) => {$(
        $(#[doc = $doc])*
        #[derive(async_graphql::Enum, Clone, Copy, PartialEq, Eq)]
        #[graphql(remote = $remote)]
        pub enum $name { $(#[doc = $meaning] $variant,)* }
    )*};
}

mirror! {
    /// The kind of harm that a report claims.
    Category = "assize_court::case::Category" {
        NonDelivery: "Nothing came by the quoted deadline.",
        Misdelivery: "What came is not what was quoted.",
        Other: "Any other harm in the purchase.",
    }
    /// Where a case's current round stands.
    Phase = "assize_court::case::Phase" {
        Reply: "The parties may add documents: the reply, or on appeal the answer.",
        Draw: "The evidence is sealed, and the draw waits for its beacon.",
        Review: "The panel votes.",
        Opening: "The ballots are being opened.",
        AppealWindow: "The first verdict is in force and may be appealed.",
        Final: "Nothing more can change, and the money is settled.",
    }
    /// How a case ended.
    Ending = "assize_court::case::Ending" {
        Verdict: "With a final verdict.",
        Settled: "Both parties signed a settlement.",
        Refunded: "The agent refunded a request that it never acknowledged.",
        Abandoned: "No panel was drawn, and the reporter took the bond back.",
    }
    /// Who hears a round.
    Forum = "assize_court::case::Forum" {
        Jury: "Members drawn by VRF, who vote in secret.",
        Arbiters: "A bench that governance appointed.",
    }
    /// A party to a case.
    Side = "assize_court::tally::Side" {
        Reporter: "The buyer who filed it.",
        Respondent: "The agent.",
    }
    /// What a key is in a case.
    Role = "assize_court::part::Role" {
        Reporter: "The buyer who filed it.",
        Respondent: "The agent.",
        Juror: "It sits on the current round's jury.",
        Arbiter: "It sits on the current round's bench.",
    }
    /// A step that a case waits for.
    Turn = "assize_court::part::Turn" {
        Reply: "The reply, or the answer to an appeal.",
        Vote: "A ballot.",
        Rule: "An arbiter's verdict.",
        Appeal: "An appeal, if the party wants one.",
    }
    /// A juror's vote.
    Choice = "assize_court::tally::Choice" {
        Harm: "The agent harmed the reporter.",
        NoHarm: "The evidence does not show harm.",
    }
    /// What a round decided.
    Verdict = "assize_court::tally::Verdict" {
        Inconclusive: "Too few voted either way. The payment may be reported once more.",
        Dismissed: "No harm.",
        Warning: "Shown with the agent's entry.",
        Delisting: "The agent is left out of marketplace search.",
        Revocation: "No client opens a session with the agent.",
    }
    /// The harshest verdict in force against an agent.
    Standing = "assize_protocol::standing::Standing" {
        Good: "None.",
        Warned: "A warning.",
        Delisted: "A delisting.",
        Revoked: "A revocation.",
    }
    /// What a member runs.
    MemberKind = "assize_court::records::MemberKind" {
        Replica: "A replica.",
        ServerAttestor: "A server that is not a replica.",
        MobileAttestor: "A mobile device. It never sits on a panel.",
    }
    /// Whether a member may be drawn.
    MemberStatus = "assize_court::records::MemberStatus" {
        Active: "Yes, while it holds the minimum stake.",
        Paused: "Not until it resumes.",
        Leaving: "No, and it may take its stake back once its cases are done.",
    }
    /// The result of one check.
    FindingStatus = "assize_court::findings::Status" {
        Passed: "It holds.",
        Failed: "It does not hold.",
        Unknown: "It could not be made; try again.",
    }
    /// What a notice is about.
    NoticeKind = "assize_court::event::NoticeKind" {
        Accused: "A report names your agent.",
        SettlementOffered: "The other side signed terms.",
        Seated: "You sit on a panel or bench.",
        DeadlineNear: "A quarter of your time is left.",
        Verdict: "A round was decided.",
        Appealed: "The other side appealed.",
        Closed: "The case is final.",
        Paused: "You were absent, and sit on no new panel until you resume.",
        MoneyMoved: "Your balance or stake changed.",
    }
}
