from tests.sources.dump_files import answer, day, question, write_dump


def comment(id, post, user, on, text):
    return {"Id": id, "PostId": post, "UserId": user, "CreationDate": day(on), "Text": text}


def test_a_dump_keeps_what_answers_and_comments_say(files):
    posts = [question(1), answer(2, 1, Body="<blockquote>Why?</blockquote><p>Shade.</p>")]
    names = {5: "Ann Lee", 7: "Bob Ray", 8: "Bobby", 9: "Later"}
    users = [{"Id": id, "DisplayName": name} for id, name in names.items()]
    comments = [
        comment(1, 2, 5, 3, "@BobRay thanks, and @Later"),
        comment(2, 1, 8, 4, "@ann which lawn?"),
        comment(3, 1, 9, 5, "@Bob see above"),
        comment(4, 99, 9, 5, "On a deleted post"),
    ]
    result = files.load(write_dump(files.folder, posts, users=users, comments=comments))
    assert (result.answers, result.skipped) == (1, {"comment on an unknown post": 1})
    assert files.stored("answers", "body") == {"2": "Shade."}
    assert files.stored("comments", "question_id", "author", "mentions") == {
        "1": ("1", "5", ["7"]),
        "2": ("1", "8", ["5"]),
        "3": ("1", "9", ["8"]),
    }
    assert files.stored("comments", "body")["2"] == "@ann which lawn?"
    assert not files.load().changed


def test_comments_may_follow_their_posts(files):
    write_dump(files.folder, comments=[comment(1, 4, 5, 6, "Thanks")])
    files.load(files.folder / "Posts.xml")
    files.load(files.folder / "Comments.xml")
    assert files.stored("comments", "question_id") == {"1": "3"}


def test_where_there_are_no_other_replies_comments_are_the_answers(files):
    files.write("posts.csv", "id,author,created_at,title\n1,ann,D1,Moss\n")
    files.write("comments.csv", "id,post_id,author,created_at,text\n1,1,bo,D2,Shade.\n")
    files.load()
    assert files.stored("answers", "question_id", "author") == {"1": ("1", "bo")}
