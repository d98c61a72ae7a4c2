//! Which faults strike, together with which others, and for how long. The seed alone decides.

use std::time::Duration;

use assize_wire::merkle::leaf_hash;

pub const NODES: usize = 3;
pub const REPLICAS: usize = 5;
const KINDS: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Server {
    Node(usize),
    Replica(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Database {
    Primary,
    Standby,
    OfReplicas,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Path {
    NodeToDatabase(usize),
    ReplicaToCourt(usize),
    /// Both ways: the replica is alone with its database and its chain node.
    AllOfReplica(usize),
    Replication,
    Balancer,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Kill(Server),
    KillDatabase(Database),
    Failover,
    /// Only the replicas below `informed` see the last entries before the loss.
    Restore {
        informed: usize,
        restart_nodes: bool,
    },
    Pause(Server),
    Cut {
        path: Path,
        silently: bool,
    },
    Slow {
        path: Path,
        millis: u64,
    },
    /// The court's chain node, and those of the first `replicas`.
    ChainDown {
        replicas: usize,
    },
    Reorg,
    Skew {
        server: Server,
        seconds: i64,
    },
    Lie {
        replica: usize,
    },
}

#[derive(PartialEq)]
enum Part {
    Server(Server),
    Database,
    Replication,
    Balancer,
    Chain,
}

impl Fault {
    /// Two faults at once never share a part, so that mending one cannot undo the other.
    fn parts(self) -> Vec<Part> {
        let every_replica = (0..REPLICAS).map(Server::Replica).map(Part::Server);
        let every_node = (0..NODES).map(Server::Node).map(Part::Server);
        match self {
            Self::Kill(server) | Self::Pause(server) | Self::Skew { server, .. } => {
                vec![Part::Server(server)]
            }
            Self::Lie { replica } => vec![Part::Server(Server::Replica(replica))],
            Self::KillDatabase(_) => vec![Part::Database, Part::Replication],
            Self::Failover | Self::Restore { .. } => every_replica
                .chain(every_node)
                .chain([Part::Database, Part::Replication, Part::Balancer])
                .collect(),
            Self::Cut { path, .. } | Self::Slow { path, .. } => vec![match path {
                Path::NodeToDatabase(node) => Part::Server(Server::Node(node)),
                Path::ReplicaToCourt(replica) | Path::AllOfReplica(replica) => {
                    Part::Server(Server::Replica(replica))
                }
                Path::Replication => Part::Replication,
                Path::Balancer => Part::Balancer,
            }],
            Self::ChainDown { .. } | Self::Reorg => vec![Part::Chain],
        }
    }

    /// A server exits if it starts without its database, so databases are mended first.
    pub fn is_of_database(self) -> bool {
        self.parts().contains(&Part::Database)
    }
}

/// Faults that begin together, last for `hold`, and are mended together.
pub struct Round {
    pub faults: Vec<Fault>,
    pub hold: Duration,
}

pub struct Plan {
    pub rounds: Vec<Round>,
    pub least_faults: usize,
    /// How many agents are revoked in the course of it.
    pub doomed_agents: u32,
}

struct Dice {
    seed: u64,
    throws: u64,
}

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.throws += 1;
        let hash = leaf_hash(&[self.seed.to_be_bytes(), self.throws.to_be_bytes()].concat());
        usize::from(u16::from_be_bytes([hash.0[0], hash.0[1]])) % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn fault(&mut self, kind: usize) -> Fault {
        let (node, replica) = (self.below(NODES), self.below(REPLICAS));
        let server = self.pick(&[Server::Node(node), Server::Replica(replica)]);
        let path = self.pick(&[
            Path::NodeToDatabase(node),
            Path::ReplicaToCourt(replica),
            Path::AllOfReplica(replica),
            Path::Replication,
            Path::Balancer,
        ]);
        let kinds: [Fault; KINDS] = [
            Fault::Kill(Server::Node(node)),
            Fault::Kill(Server::Replica(replica)),
            Fault::KillDatabase(self.pick(&[
                Database::Primary,
                Database::Primary,
                Database::Standby,
                Database::OfReplicas,
            ])),
            Fault::Failover,
            Fault::Restore { informed: self.below(REPLICAS + 1), restart_nodes: self.pick(&[true, false]) },
            Fault::Pause(server),
            Fault::Cut { path, silently: self.pick(&[true, false]) },
            Fault::Slow { path, millis: self.pick(&[20, 100, 400]) },
            Fault::ChainDown { replicas: replica + 1 },
            Fault::Reorg,
            Fault::Skew { server, seconds: self.pick(&[-7_200, -90, -8, 8, 90, 7_200]) },
            Fault::Lie { replica },
        ];
        kinds[kind]
    }
}

impl Plan {
    pub fn full(seed: u64) -> Self {
        Self { rounds: rounds(seed, 10), least_faults: 100, doomed_agents: 12 }
    }

    pub fn short() -> Self {
        Self { rounds: rounds(0, 1), least_faults: KINDS, doomed_agents: 2 }
    }
}

/// Deals from shuffled decks that hold each kind once, so that no seed leaves a kind out.
fn rounds(seed: u64, decks: usize) -> Vec<Round> {
    let (mut dice, mut rounds) = (Dice { seed, throws: 0 }, Vec::<Round>::new());
    for number in 0..decks {
        let (mut deck, first) = (Vec::from_iter(0..KINDS), rounds.len());
        while !deck.is_empty() {
            let kind = deck.swap_remove(dice.below(deck.len()));
            let fault = dice.fault(kind);
            // These two take long, and leave room for little else.
            if number % 2 == 1 && matches!(fault, Fault::Failover | Fault::Restore { .. }) {
                continue;
            }
            let has_room = |round: &&mut Round| {
                let mut taken = round.faults.iter().flat_map(|other| other.parts());
                round.faults.len() < 5 && !taken.any(|part| fault.parts().contains(&part))
            };
            match rounds[first..].iter_mut().find(has_room) {
                Some(round) => round.faults.push(fault),
                None => {
                    let hold = Duration::from_millis(500 + dice.below(2_000) as u64);
                    rounds.push(Round { faults: vec![fault], hold });
                }
            }
        }
    }
    rounds
}
