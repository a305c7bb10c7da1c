//! The result, as Markdown.

pub struct Row {
    pub figure: &'static str,
    pub ours: String,
    /// Empty where the peers have nothing like it.
    pub peers: String,
    pub aim: &'static str,
    pub is_met: bool,
}

impl Row {
    pub fn new(figure: &'static str, ours: String, aim: &'static str, is_met: bool) -> Self {
        Self { figure, ours, peers: String::new(), aim, is_met }
    }

    pub fn beside(self, peers: String) -> Self {
        Self { peers, ..self }
    }
}

pub fn print(rows: &[Row]) {
    println!("| figure | botcanary | peers | aim | met |\n|---|---|---|---|---|");
    for Row { figure, ours, peers, aim, is_met } in rows {
        let verdict = if *is_met { "yes" } else { "**no**" };
        println!("| {figure} | {ours} | {peers} | {aim} | {verdict} |");
    }
}
