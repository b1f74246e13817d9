"""The verdict, summary, figures and page of one fit."""
